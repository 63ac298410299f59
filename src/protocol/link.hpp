#pragma once

#include <array>
#include <optional>

#include "base/os/fd.hpp"
#include "protocol/frame.hpp"

namespace cordon::protocol {

/// Frames over a pair of non-blocking descriptors, either of which may be absent.
class Link {
 public:
  Link() = default;
  Link(os::Fd in, os::Fd out);

  Outbox& outbox() { return outbox_; }
  /// The next frame that has arrived. It is valid until the next transfer().
  std::optional<Frame> next() { return decoder_.next(); }
  void decrypt_input(std::string key) { decoder_.decrypt(std::move(key)); }
  void discard_input() { decoder_ = {}; }

  /// Poll these two, and hand them to transfer().
  pollfd read_interest() const { return {in_.get(), POLLIN, 0}; }
  pollfd write_interest() const;
  void transfer(const pollfd& read, const pollfd& write);
  /// Writes what the descriptor takes now.
  void push();

  /// Blocks until a frame has arrived, sending meanwhile. Empty at the end or at the deadline.
  std::optional<Frame> receive(os::Clock::time_point deadline = os::never);
  /// Blocks until all is sent. False if the other end has gone or the deadline came first.
  bool flush(os::Clock::time_point deadline = os::never);

  bool can_read() const { return static_cast<bool>(in_); }
  bool can_write() const { return static_cast<bool>(out_); }
  int input_fd() const { return in_.get(); }
  int output_fd() const { return out_.get(); }
  void close_output() { out_.reset(); }

 private:
  os::Fd in_;
  os::Fd out_;
  Decoder decoder_;
  Outbox outbox_;
};

}  // namespace cordon::protocol
