// Cordon's config, cache and state, where they lie in a folder that a command may write. Whoever
// changes them, or the way to them, decides what later runs may do.
#pragma once

#include "policy/facts.hpp"
#include "workspace/sources.hpp"

namespace cordon::workspace {

/// All are real paths.
struct OwnFiles {
  std::vector<std::string> folders;   ///< These are covered.
  std::optional<std::string> config;  ///< The operator's file, which a link may lead out of those.
};

/// Creates an own folder that a command could otherwise create in one of `writable`. Refuses a run
/// in which a command could replace a link that leads to one.
OwnFiles find_own_files(const std::vector<std::string>& writable);

/// What keeps them in place within the folder `area`, by paths relative to it.
struct Protection {
  std::vector<std::string> pinned;  ///< Outer ones first.
  std::optional<std::string> read_only;
};
Protection protection_within(const OwnFiles& own, const std::string& area);

/// Adds that protection to each writable mount, as mounts below it.
void protect_in_mounts(const OwnFiles& own, const Sources& sources,
                       std::vector<policy::Placed>& mounts);

}  // namespace cordon::workspace
