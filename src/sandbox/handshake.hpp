// The conversation with a new supervisor, up to its first command.
#pragma once

#include <stdexcept>

#include "host/stop.hpp"
#include "sandbox/container.hpp"
#include "sandbox/scratch.hpp"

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
  posix::Fd take_if_shared(const wire::Attestation& found);

 private:
  posix::Fd fd_;
};

class Handshake {
 public:
  Handshake(Container& container, const policy::Plan& plan, const std::stop_token& stop);

  wire::Attestation attest();
  void accept(posix::Fd shared_fifo = {}, std::uint64_t borrowed_bytes = 0);
  void send_tree(const ScratchCopy& copy);

 private:
  wire::Frame expect(wire::Type type);
  void drain(posix::Link& link);
  [[noreturn]] void fail_silent();

  Channel& channel_;
  std::chrono::milliseconds patience_;
  host::StopFd stop_;
};

}  // namespace cordon::sandbox
