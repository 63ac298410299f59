// The conversation with a new supervisor, up to its first command.
#pragma once

#include <stdexcept>

#include "backend/container.hpp"
#include "host/stop.hpp"
#include "workspace/scratch.hpp"

namespace cordon::sandbox {

/// The supervisor did not get ready. The text is the engine's own, where it gave one.
class StartFailure : public std::runtime_error {
 public:
  explicit StartFailure(const std::string& what, bool hung = false)
      : std::runtime_error(what), hung_(hung) {}
  bool hung() const { return hung_; }

 private:
  bool hung_;
};

/// A named pipe in the container that carries the scratch copy and stdout past the engine's relay.
class BypassFifo {
 public:
  /// Creates it if the plan has one.
  explicit BypassFifo(const policy::Plan& plan);
  /// Closes it to commands, and returns it if the supervisor holds this very pipe. A virtual
  /// machine's would be a copy.
  os::Fd take_if_shared(const protocol::Attestation& found);

 private:
  os::Fd fd_;
};

class Handshake {
 public:
  Handshake(backend::Container& container, const policy::Plan& plan, const std::stop_token& stop);

  protocol::Attestation attest();
  void accept(os::Fd shared_fifo = {}, std::uint64_t borrowed_bytes = 0);
  void send_tree(const workspace::ScratchCopy& copy);

 private:
  protocol::Frame expect(protocol::Type type);
  void drain(protocol::Link& link);
  [[noreturn]] void fail_silent();

  backend::Channel& channel_;
  std::chrono::milliseconds patience_;
  host::StopFd stop_;
};

}  // namespace cordon::sandbox
