#pragma once

#include <poll.h>

#include "base/os/fd.hpp"

namespace cordon::supervisor {

/// When the host replaces or removes a file, as editors and git do to save it, the kernel drops
/// whatever is mounted on that name in here. What the mount hid or kept read-only is then open.
class MountWatch {
 public:
  /// Until this is called, it watches nothing.
  void start();

  pollfd interest() const { return {table_.get(), POLLPRI, 0}; }
  /// For an interest that has been polled.
  bool lost_a_mount(const pollfd& polled) const;
  bool lost_a_mount() const;

 private:
  os::Fd table_;
  std::size_t count_ = 0;
};

}  // namespace cordon::supervisor
