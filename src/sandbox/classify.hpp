// What the supervisor reported -> an ending. Pure, but for StallClock.
#pragma once

#include "base/os/fd.hpp"
#include "cordon/result.hpp"
#include "policy/plan.hpp"
#include "protocol/messages.hpp"

namespace cordon::sandbox {

/// `host_reason` is why the host asked for a stop, if it did.
Ending classify(const protocol::Exit& exit, const Limits& limits,
                const std::optional<Ending>& host_reason);

/// From the kernel's counters and the supervisor's own stops, which no command can forge.
std::optional<Limit> limit_hit(const protocol::Exit& exit);
/// Names the flag that raises it.
std::string limit_warning(Limit limit, const Limits& limits, const protocol::Exec& exec);

/// What else the caller should know: processes that were left, and a kill that was not its own.
std::vector<std::string> exit_warnings(const protocol::Exit& exit, const protocol::Exec& exec);

Reason classify(protocol::ExecFailed failure, const protocol::Exec& exec, const policy::Plan& plan);

// What this machine did to a command, as opposed to what the command did.

/// The time in which Cordon took no output: it was stopped, or it waited for a slow reader. A
/// library cannot catch SIGCONT, so a stop shows only as a wait that took too long.
class StallClock {
 public:
  explicit StallClock(std::chrono::milliseconds timeout);

  /// No wait may last longer.
  os::Clock::time_point next_look() const { return mark_ + slice_; }
  /// Call these after each wait, and after each delivery to the caller.
  void waited() { lap(slice_); }
  void delivered(std::size_t bytes);

  std::chrono::milliseconds total() const;

 private:
  void lap(os::Clock::duration allowed);

  os::Clock::duration slice_;
  os::Clock::time_point mark_ = os::Clock::now();
  os::Clock::duration total_{};
};

/// The part of a stall in which the command could not go on. Waiting for stdin counts only if
/// Cordon had all of it at hand.
std::chrono::milliseconds time_lost(const protocol::Exit& exit, std::chrono::milliseconds stalled,
                                    bool input_was_ready);

/// A clause with the remedy, or nothing. `result` is complete but for this.
std::string find_interference(const Result& result, const protocol::Exit& exit,
                              std::chrono::milliseconds lost, std::chrono::milliseconds timeout);

}  // namespace cordon::sandbox
