#include "supervisor/mount_watch.hpp"

#include <fcntl.h>

#include "base/os/proc.hpp"

namespace cordon::supervisor {

void MountWatch::start() {
  table_ = os::checked(::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), "mountinfo");
  count_ = os::mount_points().size();
}

bool MountWatch::lost_a_mount(const pollfd& polled) const {
  return polled.revents != 0 && os::mount_points().size() < count_;
}

bool MountWatch::lost_a_mount() const {
  pollfd entry = interest();
  os::poll_until({&entry, 1}, os::Clock::now());
  return lost_a_mount(entry);
}

}  // namespace cordon::supervisor
