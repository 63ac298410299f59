#pragma once

#include <optional>
#include <span>
#include <string>

#include "host/process.hpp"
#include "protocol/link.hpp"

namespace cordon::backend {

/// A process whose stdin and stdout lead to the supervisor: the engine's client, or on the host
/// the supervisor itself.
class Channel {
 public:
  explicit Channel(const host::Command& command);

  protocol::Link& link() { return link_; }
  int ended_fd() const { return process_.ended_fd(); }

  /// The pipe that is shared with the supervisor, or -1.
  int fifo() const { return fifo_.get(); }
  void set_fifo(os::Fd fifo) { fifo_ = std::move(fifo); }

  /// Moves bytes once something is ready, here or in `others`. False at the deadline.
  bool wait(os::Clock::time_point deadline, std::span<pollfd> others = {});
  /// No more bytes will come. Frames that have arrived can still be read.
  bool has_ended() const { return ended_ || !link_.can_read(); }

  /// Empty at the end or at the deadline. Throws Interrupted once `stop_fd` is readable.
  std::optional<protocol::Frame> receive(os::Clock::time_point deadline, int stop_fd);

  /// Whether an idle supervisor still answers. Throws Interrupted once `stop_fd` is readable.
  bool answers(os::Clock::time_point deadline, int stop_fd);

  /// Closes the supervisor's stdin, and returns the process's status if it ends in time.
  std::optional<int> hang_up(os::Clock::time_point deadline);
  void resume() const { process_.resume(); }
  void kill() { process_.kill(); }

  /// The end of the process's stderr.
  const std::string& complaints() const { return complaints_; }

 private:
  struct Pipes {
    os::Pipe in = os::make_pipe();
    os::Pipe out = os::make_pipe();
    os::Pipe err = os::make_pipe();
  };
  Channel(const host::Command& command, Pipes pipes);
  bool read_complaints();

  host::Process process_;
  protocol::Link link_;
  os::Fd err_;
  os::Fd fifo_;
  std::string complaints_;
  bool ended_ = false;
  int open_pings_ = 0;  ///< More than one after a wait that was interrupted.
};

}  // namespace cordon::backend
