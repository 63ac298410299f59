// A command's stdin, stdout and stderr, between its pipes and its stream.
#pragma once

#include <span>

#include "supervisor/child.hpp"
#include "supervisor/wait_meter.hpp"

namespace cordon::supervisor {

class Relay {
 public:
  Relay(protocol::StreamId stream, const protocol::Exec& exec, Child& child,
        protocol::Outbox& outbox, int fifo);

  /// Input, its end, a new size, or credit for more output.
  void take(const protocol::Frame& frame);

  static constexpr std::size_t interest_count = 4;
  /// Fills in what to poll, and returns when to look again. Output waits for `has_started`.
  os::Clock::time_point prepare(std::span<pollfd> entries, bool has_started);
  void transfer(std::span<const pollfd> entries);

  bool passed_its_limit() const { return passed_its_limit_; }
  /// Sends what is left in the pipes, whatever the credit, and notes the time spent waiting.
  void finish(protocol::Exit& exit);

 private:
  bool move_to_fifo(const os::Fd& pipe, protocol::Type type);
  std::size_t forward(const os::Fd& pipe, protocol::Type type);
  void feed_input();
  os::Clock::time_point end_input();

  protocol::StreamId stream_;
  Child& child_;
  protocol::Outbox& outbox_;
  int fifo_;
  bool fifo_is_full_ = false;
  bool err_is_first_ = false;
  std::int64_t credit_;
  std::uint64_t output_left_;
  bool passed_its_limit_ = false;
  std::string input_;
  bool input_ended_;
  bool is_terminal_;
  os::Clock::time_point next_end_of_input_;
  WaitMeter waits_;
};

}  // namespace cordon::supervisor
