#include "supervisor/mounts.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/os/beneath.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::supervisor {
namespace {

/// As the mount table has it. An image may have a link on the way.
std::string without_links(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  return ::realpath(path.c_str(), real.data()) != nullptr ? real.data() : path;
}

long type_of_mount(const std::string& path) {
  struct statfs found {};
  return ::statfs(path.c_str(), &found) == 0 ? found.f_type : 0;
}

std::vector<os::FolderEntry> entries_if_readable(const std::string& path) {
  return os::list_folder(os::Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
}

/// Under userns-remap Docker mounts the cgroup writable, and relies on who owns its files.
bool is_cgroup_with_closed_limits(const std::string& point) {
  const long type = type_of_mount(point);
  if (type != CGROUP_SUPER_MAGIC && type != CGROUP2_SUPER_MAGIC) return false;
  if (os::is_gvisor()) return true;  // Its cgroups are not the host's.
  const auto entries = entries_if_readable(point);
  return !entries.empty() && all_of(entries, [&](const auto& entry) {
    // These are open to everybody, or handed to the container's user, and raise no limit.
    if (is_one_of(entry.name, {"cgroup.event_control", "cgroup.procs", "cgroup.threads",
                               "cgroup.subtree_control", "memory.oom.group", "memory.reclaim"}))
      return true;
    const std::string path = child_path(point, entry.name);
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && status.st_uid != ::geteuid() &&
           ::access(path.c_str(), W_OK) != 0;
  });
}

/// It may hold the way to another planned mount, and nothing else.
bool is_empty_cover(const std::string& folder, const std::vector<std::string>& planned) {
  const auto entries = entries_if_readable(folder);
  return all_of(entries, [&](const auto& entry) {
    const std::string path = child_path(folder, entry.name);
    return any_of(planned, [&](const std::string& point) { return is_within(point, path); });
  });
}

bool has_checksum(const std::string& path, std::uint64_t sum) {
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return errno == EACCES;
  struct stat status {};
  return ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
         protocol::checksum(os::read_up_to(file.get(), 64U << 20U, path)) == sum;
}

}  // namespace

// Asks each mount point itself, because the table also lists mounts that others cover.
std::vector<std::string> writable_mounts(const protocol::Setup& setup) {
  auto points = os::mount_points();
  if (points.empty()) return {"/"};
  for (const std::string& folder : setup.alias_folders) {
    if (type_of_mount(folder) == TMPFS_MAGIC) std::erase(points, without_links(folder));
  }
  // In version 1 it only holds the mount points. In version 2 it holds the limits.
  if (type_of_mount("/sys/fs/cgroup") == TMPFS_MAGIC) std::erase(points, "/sys/fs/cgroup");
  // A planned mount that the engine left out is as writable as the mount around it.
  append(points, setup.identify);
  std::erase_if(points, [](const std::string& point) {
    struct statvfs found {};
    return ::statvfs(point.c_str(), &found) != 0 || (found.f_flag & ST_RDONLY) != 0 ||
           is_cgroup_with_closed_limits(point);
  });
  return points;
}

std::map<std::string, std::string> writable_folders(const protocol::Setup& setup) {
  const auto points = os::mount_points();
  std::map<std::string, std::string> found;
  for (const std::string& folder : setup.writable_folders) {
    const std::string real = without_links(folder);
    struct statfs size {};
    // The kernel rounds the size up to a page.
    if (std::binary_search(points.begin(), points.end(), real) &&
        ::statfs(real.c_str(), &size) == 0 && size.f_type == TMPFS_MAGIC && size.f_blocks > 0 &&
        (size.f_blocks - 1) * size.f_bsize < setup.writable_size)
      found[folder] = real;
  }
  return found;
}

std::vector<std::string> missing_mounts(const protocol::Setup& setup) {
  const auto points = os::mount_points();
  std::vector<std::string> planned = setup.identify;
  append(planned, setup.covers);
  std::vector<std::string> missing;
  // The table also tells of what lies below a closed folder, which a command may be able to open.
  for (const std::string& path : planned) {
    if (!std::binary_search(points.begin(), points.end(), path) &&
        !std::binary_search(points.begin(), points.end(), without_links(path)))
      missing.push_back(path);
  }
  for (const std::string& folder : setup.covers) {
    if (!is_empty_cover(folder, planned)) missing.push_back(folder);
  }
  for (const auto& [path, sum] : setup.replaced) {
    if (!has_checksum(path, sum)) missing.push_back(path);
  }
  return missing;
}

}  // namespace cordon::supervisor
