// The conversation with a new supervisor, up to its first command.
#pragma once

#include "backend/backend.hpp"
#include "base/host/stop.hpp"
#include "workspace/scratch.hpp"

namespace cordon::sandbox {

/// A named pipe in the container, which carries bulk data past the engine's relay.
class BypassFifo {
 public:
  /// Creates it if the plan has one at that path.
  BypassFifo(const policy::Plan& plan, std::string target);
  /// One that a pool has made, or none.
  BypassFifo(std::string target, os::Pipe ends)
      : target_(std::move(target)), ends_(std::move(ends)) {}
  /// Closes it to commands, and returns its ends if the supervisor holds this very pipe. A virtual
  /// machine's would be a copy.
  os::Pipe take_if_shared(const protocol::Attestation& found);

 private:
  std::string target_;
  os::Pipe ends_;
};

class Handshake {
 public:
  Handshake(backend::Channel& channel, const policy::Plan& plan, const std::stop_token& stop);

  protocol::Attestation attest();
  /// For a supervisor that runs already.
  protocol::Attestation attest_promptly();
  void accept(const protocol::Accepted& accepted);
  /// Through `fifo`, unless that is empty.
  void send_tree(const workspace::ScratchCopy& copy, workspace::Manifest* manifest, os::Fd fifo);

 private:
  protocol::Frame expect(protocol::Type type);
  void drain(protocol::Link& link);
  [[noreturn]] void fail_silent();

  backend::Channel& channel_;
  std::chrono::milliseconds patience_;
  host::StopFd stop_;
  std::string key_ = protocol::Cipher::new_key();
};

}  // namespace cordon::sandbox
