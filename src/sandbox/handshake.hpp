// The conversation with a new supervisor, up to its first command.
#pragma once

#include "backend/backend.hpp"
#include "host/stop.hpp"
#include "workspace/scratch.hpp"

namespace cordon::sandbox {

/// A named pipe in the container that carries the scratch copy and stdout past the engine's relay.
class BypassFifo {
 public:
  /// Creates it if the plan has one.
  explicit BypassFifo(const policy::Plan& plan);
  /// Closes it to commands, and returns its ends if the supervisor holds this very pipe. A virtual
  /// machine's would be a copy.
  os::Pipe take_if_shared(const protocol::Attestation& found);

 private:
  os::Pipe ends_;
};

class Handshake {
 public:
  Handshake(backend::Channel& channel, const policy::Plan& plan, const std::stop_token& stop);

  protocol::Attestation attest();
  void accept(bool fifo_is_shared, std::uint64_t borrowed_bytes);
  /// Through `fifo`, unless that is empty.
  void send_tree(const workspace::ScratchCopy& copy, os::Fd fifo);

 private:
  protocol::Frame expect(protocol::Type type);
  void drain(protocol::Link& link);
  [[noreturn]] void fail_silent();

  backend::Channel& channel_;
  std::chrono::milliseconds patience_;
  host::StopFd stop_;
};

}  // namespace cordon::sandbox
