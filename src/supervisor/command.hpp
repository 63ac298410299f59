// One command, from its fork to its exit frame. Nothing here blocks.
#pragma once

#include <optional>
#include <span>

#include "protocol/frame.hpp"
#include "supervisor/child.hpp"
#include "supervisor/files.hpp"
#include "supervisor/process_tree.hpp"
#include "supervisor/relay.hpp"

namespace cordon::supervisor {

class Command {
 public:
  using Cause = protocol::Exit::Cause;

  /// `fifo` is -1 unless this command may use it.
  Command(protocol::StreamId stream, const protocol::Exec& exec, Child child,
          ProcessTree& processes, protocol::Outbox& outbox, int fifo);

  bool is_lasting() const { return is_lasting_; }
  /// Its own process, which leads its session. 0 until that is known.
  pid_t leader() const { return leader_; }
  pid_t subreaper() const { return subreaper_; }
  /// It has neither ended nor been told to.
  bool is_running() const { return phase_ == Phase::running; }

  void take(const protocol::Frame& frame);
  /// The one stop path: INT if that comes first, then TERM, then KILL, with a grace after each.
  void stop(Cause cause, int signal);

  static constexpr std::size_t interest_count = Relay::interest_count + 2;
  /// Fills in what to poll, and returns when to look again.
  os::Clock::time_point prepare(std::span<pollfd> entries);
  void transfer(std::span<const pollfd> entries);
  /// For a child of the supervisor's. False if it is not this command's to count.
  bool note_end_of(pid_t pid, int status, const rusage& usage);

  /// Moves on to the next phase. True once nothing of it is left, or nothing more can be done.
  /// `no_child_left` is what the last reaping said, and `queued` the leader of the queue's command.
  bool advance(bool no_child_left, pid_t queued);

  /// Set if nothing was executed.
  const std::optional<protocol::ExecFailed>& failure() const { return failure_; }
  /// Sends the rest of the output, and returns all that the command itself can say.
  protocol::Exit finish();

 private:
  enum class Phase { running, interrupted, terminated, killed };

  void read_start();
  void read_report();
  void enter(Phase phase);
  std::vector<pid_t> members() const;
  void signal_all(int signal) const;
  bool is_gone(bool no_child_left) const;

  protocol::StreamId stream_;
  ProcessTree& processes_;
  protocol::Outbox& outbox_;
  Child child_;
  Relay relay_;
  bool is_lasting_;
  bool keeps_processes_;
  bool has_terminal_;
  std::chrono::milliseconds grace_;
  os::Clock::time_point began_ = os::Clock::now();
  os::Clock::time_point deadline_;  ///< Of this phase.
  Phase phase_ = Phase::running;
  pid_t leader_ = 0;
  pid_t subreaper_ = 0;
  bool lost_subreaper_ = false;
  pid_t queued_ = 0;
  bool has_started_ = false;
  std::optional<int> status_;
  std::optional<protocol::ExecFailed> failure_;
  std::chrono::microseconds cpu_{};
  protocol::Exit exit_;
};

}  // namespace cordon::supervisor
