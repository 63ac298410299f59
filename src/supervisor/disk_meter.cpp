#include "supervisor/disk_meter.hpp"

#include <sys/statvfs.h>

#include "posix/proc.hpp"
#include "text/strings.hpp"

namespace cordon::supervisor {
namespace {

using namespace std::chrono_literals;
using posix::Clock;

constexpr auto tick = 200ms;
constexpr auto longest_step = 5ms;
constexpr int rest_per_work = 50;

}  // namespace

DiskMeter::DiskMeter(std::string root, std::uint64_t limit)
    : root_(std::move(root)), limit_(limit), next_step_(Clock::now() + tick) {}

std::uint64_t DiskMeter::free_space() const {
  struct statvfs found {};
  return ::statvfs(root_.c_str(), &found) == 0 ? found.f_bfree * found.f_frsize : 0;
}

// A walk takes 2% of the time, and comes early if the disk has lost enough room to break the limit.
bool DiskMeter::walk_is_due() const {
  const std::uint64_t lost = free_at_walk_ - std::min(free_at_walk_, free_space());
  return Clock::now() >= next_walk_ || size_ + lost > limit_;
}

bool DiskMeter::step() {
  const auto began = Clock::now();
  next_step_ = began + tick;
  if (unvisited_.empty()) {
    if (!walk_is_due()) return false;
    unvisited_.emplace_back();
    size_ = 0;
    free_at_walk_ = free_space();
    walk_began_ = began;
  }
  posix::Beneath tree(root_);
  // A mount below the root, such as node_modules, is not part of the copy.
  const auto mounts = posix::mount_points();
  while (!unvisited_.empty() && Clock::now() < began + longest_step) {
    const std::string folder = std::move(unvisited_.back());
    unvisited_.pop_back();
    for (const auto& entry : posix::list_folder(tree.open_folder(folder))) {
      std::string path = child_path(folder, entry.name);
      const auto status = tree.status(path);
      if (!status) continue;
      const std::uint64_t names = entry.is_folder ? 1 : std::max<nlink_t>(status->st_nlink, 1);
      size_ += static_cast<std::uint64_t>(status->st_blocks) * 512 / names;
      if (entry.is_folder &&
          !std::binary_search(mounts.begin(), mounts.end(), child_path(root_, path))) {
        unvisited_.push_back(std::move(path));
      }
    }
  }
  if (unvisited_.empty()) {
    next_walk_ = Clock::now() + rest_per_work * (Clock::now() - walk_began_);
  } else {
    next_step_ = Clock::now();
  }
  return size_ > limit_;
}

}  // namespace cordon::supervisor
