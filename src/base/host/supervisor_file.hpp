// The supervisor's executable, which the library carries inside itself.
#pragma once

#include <filesystem>
#include <string_view>

namespace cordon::host {

/// Defined in a source file that the build generates.
std::string_view supervisor_bytes();
std::string_view supervisor_hash();
/// The small program that receives the supervisor in a pod.
std::string_view loader_bytes();
/// The library that keeps socket() from being interrupted there.
std::string_view preload_bytes();

std::filesystem::path supervisor_path();
/// Writes it to supervisor_path(), unless that holds the very same bytes.
void install_supervisor();

}  // namespace cordon::host
