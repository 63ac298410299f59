// The project's files as they were when a cache was saved, and what their changes mean for it.
// Pure.
#pragma once

#include <map>

#include "workspace/manifest.hpp"

namespace cordon::verification::cache {

struct Source {
  workspace::FileState state;  ///< Its id is empty if the content that was built is not known.
  os::FileTime modified{};
};

using Sources = std::map<std::string, Source>;

/// Why build tools could not be trusted to bring the cache's `folders` up to date.
std::optional<std::string> why_unusable(const Sources& then, const Sources& now,
                                        const std::vector<std::string>& folders);

/// Gives each file that is the same its time of then, and each other one at least `after_cache`.
void set_times(const Sources& then, Sources& now, os::FileTime after_cache);

}  // namespace cordon::verification::cache
