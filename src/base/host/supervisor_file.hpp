// The supervisor's executables, which the library carries inside itself.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"

namespace cordon::host {

struct Supervisor {
  std::string_view platform;  ///< As images name it: "linux/amd64".
  std::string_view hash;
  std::string_view program;
  std::string_view loader;   ///< The small program that receives the supervisor in a pod.
  std::string_view preload;  ///< The library that keeps socket() from being interrupted there.

  std::filesystem::path path() const { return cache_folder() / "files" / cat("supervisor-", hash); }
  /// Writes it to path(), unless that holds the very same bytes.
  void install() const { ensure_file(path(), program, 0755); }
};

/// That for this machine's CPU comes first. Defined in a source file that the build generates.
std::span<const Supervisor> supervisors();

inline const Supervisor& own_supervisor() {
  return supervisors().front();
}

/// Null if this build has none.
inline const Supervisor* find_supervisor(std::string_view platform) {
  for (const Supervisor& one : supervisors()) {
    if (one.platform == platform) return &one;
  }
  return nullptr;
}

/// For a platform that has been checked.
inline const Supervisor& supervisor_for(std::string_view platform) {
  const Supervisor* found = find_supervisor(platform);
  return found != nullptr ? *found : own_supervisor();
}

}  // namespace cordon::host
