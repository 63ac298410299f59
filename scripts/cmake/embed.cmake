# Writes the source file OUTPUT, which carries the executable INPUT and its hash.
file(SHA256 "${INPUT}" hash)
string(SUBSTRING "${hash}" 0 32 hash)
file(WRITE "${OUTPUT}" "#include \"host/supervisor_file.hpp\"

asm(R\"(
  .pushsection .rodata
cordon_supervisor_begin:
  .incbin \"${INPUT}\"
cordon_supervisor_end:
  .popsection
)\");
extern \"C\" __attribute__((visibility(\"hidden\"))) const char cordon_supervisor_begin[], cordon_supervisor_end[];

std::string_view cordon::host::supervisor_bytes() {
  return {cordon_supervisor_begin, cordon_supervisor_end};
}
std::string_view cordon::host::supervisor_hash() { return \"${hash}\"; }
")
