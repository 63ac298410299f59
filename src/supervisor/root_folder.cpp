#include "supervisor/root_folder.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <ctime>

#include "base/os/beneath.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::supervisor {

os::FileTime time_for_files() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return os::file_time(now);
}

RootFolder::RootFolder(bool notes_folders) : began_(time_for_files()), mounts_(os::mount_points()) {
  struct statfs kind {};
  is_overlay_ = ::statfs("/", &kind) == 0 && kind.f_type == OVERLAYFS_SUPER_MAGIC;
  if (!notes_folders) return;
  os::Beneath tree("/");
  tree.walk("", [&](const std::string& path, bool is_folder) {
    if (!is_folder || std::binary_search(mounts_.begin(), mounts_.end(), "/" + path)) return false;
    if (const auto status = tree.status(path)) folders_["/" + path] = status->st_ino;
    return true;
  });
}

bool RootFolder::is_other_folder(const std::string& path, const struct stat& status) const {
  const auto known = folders_.find(path);
  return !folders_.empty() && path != "/" &&
         (known == folders_.end() || known->second != status.st_ino);
}

bool RootFolder::may_hold_writes(const std::string& folder, const struct stat& status) const {
  // The engine has copied the folders above its mounts already.
  return !is_overlay_ || is_written(status) || is_other_folder(folder, status) ||
         any_of(mounts_, [&](const std::string& point) { return is_within(point, folder); });
}

}  // namespace cordon::supervisor
