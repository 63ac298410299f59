// The supervisor's executable, which the library carries inside itself.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"

namespace cordon::host {

/// Defined in a source file that the build generates.
std::string_view supervisor_bytes();
std::string_view supervisor_hash();
/// The small program that receives the supervisor in a pod.
std::string_view loader_bytes();
/// The library that keeps socket() from being interrupted there.
std::string_view preload_bytes();

inline std::filesystem::path supervisor_path() {
  return cache_folder() / "files" / cat("supervisor-", supervisor_hash());
}

/// Writes it to supervisor_path(), unless that holds the very same bytes.
inline void install_supervisor() {
  ensure_file(supervisor_path(), supervisor_bytes(), 0755);
}

}  // namespace cordon::host
