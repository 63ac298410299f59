#pragma once

#include "changes/store.hpp"

namespace cordon::changes {

/// Gives each path below `root` its `after`: all of them or, if it throws, none. It follows no
/// link. A folder that is in the way of a file goes, with all that it holds.
void install(const fs::path& root, const std::vector<Change>& changes, const Blobs& blobs);

}  // namespace cordon::changes
