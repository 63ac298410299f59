#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/host/process.hpp"
#include "protocol/frame.hpp"

namespace cordon::backend {

/// A process whose stdin and stdout lead to the supervisor: the engine's client, or on the host
/// the supervisor itself.
class Channel {
 public:
  /// `held` is as in host::Stdio.
  explicit Channel(const host::Command& command, int held = -1);
  /// One that another process has started, and stays the parent of. Its status is unknown here.
  explicit Channel(std::span<os::Fd, 4> descriptors);
  /// What that takes.
  std::vector<int> descriptors() const {
    return {link_.input_fd(), link_.output_fd(), err_.get(), process()};
  }

  protocol::Link& link() { return link_; }

  static constexpr std::size_t interest_count = 4;
  /// Fills in the first entries with what to poll; transfer() then moves the bytes.
  void prepare(std::span<pollfd> entries) const;
  void transfer(std::span<const pollfd> entries);
  /// Both, once something is ready here or in `others`. False at the deadline.
  bool wait(os::Clock::time_point deadline, std::span<pollfd> others = {});
  /// No more bytes will come. Frames that have arrived can still be read.
  bool has_ended() const { return ended_ || !link_.can_read(); }

  /// Empty at the end or at the deadline. Throws Interrupted once `stop_fd` is readable.
  std::optional<protocol::Frame> receive(os::Clock::time_point deadline, int stop_fd);

  /// Closes the supervisor's stdin, and returns the process's status if it ends in time.
  std::optional<int> hang_up(os::Clock::time_point deadline);
  void resume() const;
  /// For os::signal_process().
  int process() const { return child_ ? child_->ended_fd() : others_child_.get(); }
  void kill();
  /// As host::Process::disown().
  void disown();

  /// The end of the process's stderr.
  const std::string& errors() const { return errors_; }

 private:
  struct Pipes {
    os::Pipe in = os::make_pipe();
    os::Pipe out = os::make_pipe();
    os::Pipe err = os::make_pipe();
  };
  Channel(const host::Command& command, int held, Pipes pipes);
  bool read_errors();

  std::optional<host::Process> child_;
  os::Fd others_child_;
  protocol::Link link_;
  os::Fd err_;
  std::string errors_;
  bool ended_ = false;
};

}  // namespace cordon::backend
