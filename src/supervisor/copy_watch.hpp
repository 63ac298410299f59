// Tells the host when the scratch copy has changed, so that an idle sandbox is never searched.
#pragma once

#include <poll.h>

#include <optional>

#include "base/os/fd.hpp"
#include "protocol/frame.hpp"

namespace cordon::supervisor {

/// The fork that lists the copy adds each folder to it, and the supervisor's loop only waits. A
/// watch ends with its first event, so a busy command pays for one event a folder.
class CopyWatch {
 public:
  /// Made at the first call. -1 if the system has none to spare.
  int fd();

  /// In the fork. `watch` is that descriptor. False if changes in the folder will not be seen.
  static void forget_events(int watch);
  static bool add(int watch, const os::Fd& folder);

  void answer_at_change(protocol::StreamId stream) { waiting_ = stream; }
  pollfd interest() const { return {waiting_ ? fd_.get() : -1, POLLIN, 0}; }
  void transfer(const pollfd& entry, protocol::Outbox& outbox);

 private:
  os::Fd fd_;
  std::optional<protocol::StreamId> waiting_;
};

}  // namespace cordon::supervisor
