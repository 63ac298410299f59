// Where a path leads, and which links decide that.
#pragma once

#include <filesystem>
#include <vector>

namespace cordon::host {

struct Route {
  std::vector<std::filesystem::path> links;  ///< Each in a folder that is named by its real path.
  std::filesystem::path end;  ///< The real path, or else the first one on the way that is missing.
  int error = 0;              ///< Why `end` cannot be reached.
};

/// `path` is absolute.
Route follow_links(const std::filesystem::path& path);

/// For a link whose name tells its target, so that one that is there already is right.
void ensure_link(const std::filesystem::path& path, const std::filesystem::path& target);

}  // namespace cordon::host
