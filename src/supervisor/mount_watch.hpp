#pragma once

#include <fcntl.h>
#include <poll.h>

#include "base/os/fd.hpp"
#include "base/os/proc.hpp"

namespace cordon::supervisor {

/// When the host replaces or removes a file, as editors and git do to save it, the kernel drops
/// whatever is mounted on that name in here. What the mount hid or kept read-only is then open.
class MountWatch {
 public:
  /// Until this is called, it watches nothing.
  void start() {
    table_ = os::checked(::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), "mountinfo");
    count_ = os::mount_points().size();
  }

  pollfd interest() const { return {table_.get(), POLLPRI, 0}; }

  /// For an interest that has been polled.
  bool lost_a_mount(const pollfd& polled) const {
    return polled.revents != 0 && os::mount_points().size() < count_;
  }

  bool lost_a_mount() const {
    pollfd entry = interest();
    os::poll_until({&entry, 1}, os::Clock::now());
    return lost_a_mount(entry);
  }

 private:
  os::Fd table_;
  std::size_t count_ = 0;
};

}  // namespace cordon::supervisor
