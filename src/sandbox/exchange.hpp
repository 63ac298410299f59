#pragma once

#include <atomic>
#include <stop_token>

#include "base/host/stop.hpp"
#include "cordon/request.hpp"
#include "cordon/result.hpp"
#include "policy/plan.hpp"
#include "sandbox/streams.hpp"

namespace cordon::sandbox {

/// How a caller steers a command, besides stopping it.
struct Controls {
  /// Read when the stop comes: whether it starts with INT.
  const std::atomic<bool>* stop_is_interrupt = &host::ctrl_c_was_pressed;
  int signals = -1;                          ///< Each byte read from here is a signal to send.
  std::optional<protocol::Window> terminal;  ///< It gets a terminal of this size.
  int resizes = -1;  ///< Each Window read from here is that terminal's new size.
};

struct Exchanged {
  Result result;              ///< Of the sandbox's facts it has only the limit.
  bool was_received = false;  ///< The supervisor said something about it.
  /// It also said that no process is left, and that the sandbox can go on.
  bool is_settled = false;
};

/// Whether the last frame of a stream says that.
bool is_settled(const protocol::Frame& last);

/// Sends one command and follows it to its end, with the callbacks on this thread. `fifo` is -1
/// unless the command may use it. From the first byte sent, the command may have run: so this
/// throws only before that, and then only the supervisor can say "not started".
Exchanged exchange(Streams::Handle& stream, int fifo, const policy::Plan& plan, protocol::Exec exec,
                   const Io& io, const std::stop_token& stop, const Controls& controls);

}  // namespace cordon::sandbox
