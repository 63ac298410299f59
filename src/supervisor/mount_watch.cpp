#include "supervisor/mount_watch.hpp"

#include <fcntl.h>

#include "posix/proc.hpp"

namespace cordon::supervisor {

void MountWatch::start() {
  table_ = posix::checked(::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), "mountinfo");
  count_ = posix::mount_points().size();
}

bool MountWatch::lost_a_mount(const pollfd& polled) const {
  return polled.revents != 0 && posix::mount_points().size() < count_;
}

bool MountWatch::lost_a_mount() const {
  pollfd entry = interest();
  posix::poll_until({&entry, 1}, posix::Clock::now());
  return lost_a_mount(entry);
}

}  // namespace cordon::supervisor
