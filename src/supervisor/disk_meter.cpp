#include "supervisor/disk_meter.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include <set>
#include <system_error>

#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "supervisor/overlays.hpp"

namespace cordon::supervisor {
namespace {

using os::Clock;

constexpr auto tick = 200ms;
constexpr auto tick_when_nearly_full = 10ms;
constexpr std::uint64_t nearly_full = 256U << 20U;
constexpr auto longest_step = 5ms;
constexpr auto longest_last_walk = 3s;
constexpr int rest_per_work = 50;
/// Such a tree is walked in a millisecond or two.
constexpr std::uint64_t few_entries = 500;

std::uint64_t bytes_of(const struct stat& status) {
  return static_cast<std::uint64_t>(status.st_blocks) * 512;
}

/// A folder that goes away or is closed meanwhile has no entries.
std::vector<os::FolderEntry> entries_of(os::Beneath& tree, const std::string& folder) {
  try {
    return os::list_folder(tree.open_folder(folder));
  } catch (const std::system_error&) {
    return {};
  }
}

/// Files of the disk of `root` that have no name left, but that a process holds open.
std::uint64_t unlinked_bytes(const std::string& root) {
  struct stat disk {};
  struct statfs kind {};
  if (::stat(root.c_str(), &disk) != 0 || ::statfs(root.c_str(), &kind) != 0) return 0;
  // An overlay on two file systems gives its files another device than its folders.
  const auto is_of_disk = [&](const std::string& path, const struct stat& file) {
    struct statfs own {};
    return file.st_dev == disk.st_dev ||
           (kind.f_type == OVERLAYFS_SUPER_MAGIC && ::statfs(path.c_str(), &own) == 0 &&
            own.f_type == kind.f_type);
  };
  const auto deadline = Clock::now() + 10 * longest_step;
  os::Beneath proc("/proc");
  std::set<ino_t> seen;
  std::uint64_t bytes = 0;
  for (const auto& process : entries_of(proc, "")) {
    if (to_number<pid_t>(process.name).value_or(1) == 1) continue;
    for (const auto& fd : entries_of(proc, process.name + "/fd")) {
      if (Clock::now() >= deadline) return bytes;
      struct stat file {};
      const std::string path = cat("/proc/", process.name, "/fd/", fd.name);
      if (::stat(path.c_str(), &file) == 0 && file.st_nlink == 0 && is_of_disk(path, file) &&
          seen.insert(file.st_ino).second)
        bytes += bytes_of(file);
    }
  }
  return bytes;
}

bool set_mode(os::Beneath& tree, const std::string& path, mode_t mode) {
  const auto place = tree.locate(path);
  return ::fchmodat(place.folder, place.name.c_str(), mode & 07777U, 0) == 0;
}

}  // namespace

DiskMeter::DiskMeter(std::vector<std::string> volumes, const RootFolder* root,
                     os::FileTime shared_before, std::uint64_t limit, TreeSize at_first)
    : volumes_(std::move(volumes)),
      root_(root),
      shared_before_(shared_before),
      limit_(limit),
      ceiling_(limit),
      size_(at_first),
      counted_(at_first) {}

void DiskMeter::begin_command() {
  ceiling_ = std::max(limit_, size_.bytes);
  if (!std::exchange(unvisited_, {}).empty()) counted_.bytes = size_.bytes + taken_at_walk_;
  free_ = 0;  // What the disk lost between two commands is not the copy's.
  least_free_ = ~0ULL;
  sample_free_space();
}

void DiskMeter::sample_free_space() {
  struct statvfs found {};
  if (::statvfs(volumes_[0].c_str(), &found) == 0) {
    const std::uint64_t before = std::exchange(free_, found.f_bfree * found.f_frsize);
    taken_ += before - std::min(before, free_);
    // A file system without a fixed size, or a fixed number of inodes, reports a total of 0.
    if (found.f_blocks > 0) least_free_ = std::min(least_free_, found.f_bavail * found.f_frsize);
    if (found.f_files > 0 && found.f_favail == 0) least_free_ = 0;
  }
  next_step_ = Clock::now() + (least_free_ < nearly_full ? tick_when_nearly_full : tick);
}

void DiskMeter::begin_walk() {
  unvisited_ = volumes_;
  for (std::string& volume : unvisited_) volume.erase(0, 1);
  if (root_ != nullptr) unvisited_.emplace_back();
  counted_ = {};
  walk_began_ = Clock::now();
}

void DiskMeter::walk_until(Clock::time_point deadline, bool opens_closed_folders) {
  os::Beneath tree("/");
  // A mount below a volume, such as one of packages, is not part of the copy.
  const auto mounts = os::mount_points();
  std::vector<std::pair<std::string, mode_t>> closed;
  while (!unvisited_.empty() && Clock::now() < deadline) {
    const std::string folder = std::move(unvisited_.back());
    unvisited_.pop_back();
    const bool is_of_root = none_of(
        volumes_, [&](const std::string& volume) { return is_within("/" + folder, volume); });
    for (const auto& entry : entries_of(tree, folder)) {
      std::string path = child_path(folder, entry.name);
      const auto status = tree.status(path);
      // Docker mounts /etc/hosts and the like from its own disk, and root can write them.
      const bool may_be_mounted = is_of_root && !entry.is_folder;
      if (!status ||
          (!may_be_mounted && std::binary_search(mounts.begin(), mounts.end(), "/" + path)))
        continue;
      ++counted_.entries;
      if (is_shared(*status, shared_before_)) continue;
      if (!is_of_root || root_->is_written(*status))
        counted_.bytes +=
            bytes_of(*status) / (entry.is_folder ? 1 : std::max<nlink_t>(status->st_nlink, 1));
      if (!S_ISDIR(status->st_mode) || (is_of_root && !root_->may_hold_writes("/" + path, *status)))
        continue;
      constexpr mode_t listable = S_IRUSR | S_IXUSR;
      if (opens_closed_folders && (status->st_mode & listable) != listable &&
          set_mode(tree, path, status->st_mode | listable))
        closed.emplace_back(path, status->st_mode);
      unvisited_.push_back(std::move(path));
    }
  }
  for (auto entry = closed.rbegin(); entry != closed.rend(); ++entry)
    set_mode(tree, entry->first, entry->second);
}

// Walks take 2% of the time, and come early if the disk has lost enough room to break the limit.
bool DiskMeter::step() {
  if (unvisited_.empty()) {
    sample_free_space();
    if (Clock::now() < next_walk_ && counted_.bytes + taken_ - taken_at_walk_ <= ceiling_)
      return false;
    begin_walk();
    counted_.bytes = unlinked_bytes(volumes_[0]) + (root_ != nullptr ? unlinked_bytes("/") : 0);
    taken_at_walk_ = taken_;
  }
  walk_until(Clock::now() + longest_step, false);
  sample_free_space();
  if (unvisited_.empty()) {
    next_walk_ = Clock::now() + rest_per_work * (Clock::now() - walk_began_);
  } else {
    next_step_ = Clock::now();
  }
  return counted_.bytes > ceiling_;
}

bool DiskMeter::end_command(bool is_alone) {
  sample_free_space();
  if (size_.entries < few_entries || std::max(size_.bytes + taken_, counted_.bytes) > limit_) {
    begin_walk();
    walk_until(Clock::now() + longest_last_walk, is_alone);
    size_ = counted_;
    taken_ = taken_at_walk_ = 0;
  }
  return size_.bytes > ceiling_;
}

}  // namespace cordon::supervisor
