# Writes the source file OUTPUT, which carries the supervisor, the loader and the preload of each of
# FOLDERS. A folder has the name of its CPU.
set(text [[
#include <array>

#include "base/host/supervisor_file.hpp"

#ifdef __APPLE__
#define CONSTANTS ".pushsection __TEXT,__const\n"
#else
#define CONSTANTS ".pushsection .rodata\n"
#endif
#define CARRY(name, path)                                                                  \
  asm(CONSTANTS #name "_begin:\n.incbin \"" path "\"\n" #name "_end:\n.popsection");       \
  extern "C" __attribute__((visibility("hidden"))) const char name##_begin[] asm(#name "_begin"), \
      name##_end[] asm(#name "_end");

]])
set(all "")
foreach(folder IN LISTS FOLDERS)
  cmake_path(GET folder FILENAME cpu)
  file(SHA256 "${folder}/supervisor" hash)
  string(SUBSTRING "${hash}" 0 32 hash)
  string(APPEND all "      Supervisor{\"linux/${cpu}\", \"${hash}\"")
  foreach(name supervisor loader preload)
    string(APPEND text "CARRY(cordon_${name}_${cpu}, \"${folder}/${name}\")\n")
    string(APPEND all ", {cordon_${name}_${cpu}_begin, cordon_${name}_${cpu}_end}")
  endforeach()
  string(APPEND all "},\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}
std::span<const cordon::host::Supervisor> cordon::host::supervisors() {
  static const std::array all{
${all}  };
  return all;
}
")
