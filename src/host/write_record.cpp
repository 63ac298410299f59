#include "host/write_record.hpp"

#include <system_error>

#include "host/environment.hpp"
#include "host/files.hpp"
#include "posix/birth.hpp"
#include "text/strings.hpp"

namespace cordon::host {
namespace {

/// The time of birth tells a new folder from a deleted one that had the same inode.
std::optional<std::string> record_name(const fs::path& path, Spared spared) {
  const auto status = status_of(path);
  if (!status) return std::nullopt;
  return cat(status->st_ino, "-", posix::birth_time(path).value_or(posix::FileTime()).count(),
             spared == Spared::dot_git ? "-except-git" : "");
}

}  // namespace

void record_writable(const fs::path& real_path, Spared spared) {
  const auto name = record_name(real_path, spared);
  if (!name) return;
  try {
    ensure_file(make_private_folder(state_folder()) / "written" / *name, "", 0600);
  } catch (const std::system_error&) {
    // CI jobs often run under a uid whose home is missing or read-only.
    ensure_file(cache_folder() / "written" / *name, "", 0600);
  }
}

bool was_writable(const fs::path& path) {
  const fs::path cache = cache_folder();
  if (is_within(path.native(), cache.native())) return false;  // Every sandbox covers it.
  const auto is_recorded = [&](const fs::path& place, Spared spared) {
    const auto name = record_name(place, spared);
    return name &&
           (status_of(state_folder() / "written" / *name) || status_of(cache / "written" / *name));
  };
  for (fs::path place = path;; place = place.parent_path()) {
    const bool in_its_git = is_within(path.native(), (place / ".git").native());
    if (is_recorded(place, Spared::nothing) || (!in_its_git && is_recorded(place, Spared::dot_git)))
      return true;
    if (!place.has_relative_path()) return false;
  }
}

}  // namespace cordon::host
