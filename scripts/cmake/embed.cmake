# Writes the source file OUTPUT, which carries the files SUPERVISOR, LOADER and PRELOAD.
file(SHA256 "${SUPERVISOR}" hash)
string(SUBSTRING "${hash}" 0 32 hash)
set(text "#include \"base/host/supervisor_file.hpp\"

std::string_view cordon::host::supervisor_hash() { return \"${hash}\"; }
")
foreach(name supervisor loader preload)
  string(TOUPPER ${name} path)
  string(APPEND text "
asm(R\"(
  .pushsection .rodata
cordon_${name}_begin:
  .incbin \"${${path}}\"
cordon_${name}_end:
  .popsection
)\");
extern \"C\" __attribute__((visibility(\"hidden\"))) const char cordon_${name}_begin[], cordon_${name}_end[];

std::string_view cordon::host::${name}_bytes() { return {cordon_${name}_begin, cordon_${name}_end}; }
")
endforeach()
file(WRITE "${OUTPUT}" "${text}")
