// Tells the host when the scratch copy has changed, so that an idle sandbox is never searched.
#pragma once

#include <poll.h>
#include <sys/inotify.h>

#include <array>
#include <optional>

#include "base/os/fd.hpp"
#include "base/text/strings.hpp"
#include "protocol/frame.hpp"

namespace cordon::supervisor {

/// The fork that lists the copy adds each folder to it, and the supervisor's loop only waits. A
/// watch ends with its first event, so a busy command pays for one event a folder.
class CopyWatch {
 public:
  /// Made at the first call. -1 if the system has none to spare.
  int fd() {
    if (!fd_) fd_.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    return fd_.get();
  }

  /// In the fork. `watch` is that descriptor. False if changes in the folder will not be seen.
  static void forget_events(int watch) {
    std::array<char, 16384> events{};
    while (watch >= 0 && os::read_some(watch, events) > 0U) {
    }
  }

  static bool add(int watch, const os::Fd& folder) {
    constexpr std::uint32_t changes =
        IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE;
    return ::inotify_add_watch(watch, cat("/proc/self/fd/", folder.get()).c_str(),
                               changes | IN_ONESHOT) >= 0;
  }

  void answer_at_change(protocol::StreamId stream) { waiting_ = stream; }
  pollfd interest() const { return {waiting_ ? fd_.get() : -1, POLLIN, 0}; }

  void transfer(const pollfd& entry, protocol::Outbox& outbox) {
    if (entry.revents == 0 || !waiting_) return;
    outbox.add(*waiting_, protocol::Type::watch);
    waiting_.reset();
  }

 private:
  os::Fd fd_;
  std::optional<protocol::StreamId> waiting_;
};

}  // namespace cordon::supervisor
