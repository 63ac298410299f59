// A command's stdin, stdout and stderr, between its pipes and its stream.
#pragma once

#include <span>

#include "supervisor/child.hpp"

namespace cordon::supervisor {

/// Adds up the time in which a command could not go on because of the host.
class WaitMeter {
 public:
  /// Before each wait. Returns when to look again.
  os::Clock::time_point begin(const Child& child, bool host_is_behind, bool lacks_input) {
    began_ = os::Clock::now();
    lacks_input_ = lacks_input;
    is_blocked_ = false;
    if (!host_is_behind) return os::never;
    // A command whose output still fits its pipes loses nothing by a host that is behind.
    std::array ends{pollfd{child.writing_ends[0].get(), POLLOUT, 0},
                    pollfd{child.writing_ends[1].get(), POLLOUT, 0}};
    is_blocked_ = ::poll(ends.data(), ends.size(), 0) < 2;
    return is_blocked_ ? os::never : began_ + std::chrono::milliseconds(20);
  }

  void end() {
    const auto waited = os::Clock::now() - began_;
    if (is_blocked_) blocked_ += waited;
    if (lacks_input_) without_input_ += waited;
  }

  void report(protocol::Exit& exit) const {
    exit.output_blocked = std::chrono::duration_cast<std::chrono::milliseconds>(blocked_);
    exit.input_awaited = std::chrono::duration_cast<std::chrono::milliseconds>(without_input_);
  }

 private:
  os::Clock::time_point began_;
  bool is_blocked_ = false;
  bool lacks_input_ = false;
  os::Clock::duration blocked_{};
  os::Clock::duration without_input_{};
};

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
