// Running commands. The library never exits the program and installs no signal handler.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cordon/policy.hpp"
#include "cordon/reason.hpp"
#include "cordon/request.hpp"
#include "cordon/result.hpp"

namespace cordon {

namespace sandbox {
class Session;
}

/// Opens a sandbox, runs one command in it and removes it.
Result run(const Policy& policy, const Request& request, const Io& io = {},
           const std::stop_token& stop = {});

/// What run() would do.
struct Preview {
  std::vector<std::string> argv;  ///< The engine's; the command itself is never part of it.
  Policy policy;                  ///< With the mode, workspace, image and user filled in.
  std::vector<std::string> warnings;
};

/// Asks the engine about itself and the image, but starts no container.
Expected<Preview> plan(const Policy& policy, const Request& request,
                       const std::stop_token& stop = {});

struct Chunk {
  Stream stream = Stream::out;
  std::string bytes;
};

/// A command running in the background. Destroying the task cancels it and waits for its end.
class [[nodiscard]] Task {
 public:
  Task(Task&&) noexcept;
  Task& operator=(Task&&) noexcept;
  ~Task();

  /// Blocks for the next output; empty once the command has ended and all was read. Unread output
  /// is bounded: the command waits for its reader.
  std::optional<Chunk> read();
  void cancel();
  /// Discards unread output and blocks until the end.
  Result wait();

 private:
  friend class Sandbox;
  struct State;
  explicit Task(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// One container that runs commands, one at a time and in the order of the calls. Files in /tmp
/// and in a scratch workspace last between commands; processes do not. Safe to share between
/// threads. Destroying it cancels its commands and removes the container.
class Sandbox {
 public:
  static Expected<Sandbox> open(const Policy& policy, const std::stop_token& stop = {});

  Sandbox(Sandbox&&) noexcept;
  Sandbox& operator=(Sandbox&&) noexcept;
  ~Sandbox();

  Result run(const Request& request, const Io& io = {}, const std::stop_token& stop = {});
  Task start(Request request, std::string input = {}, const std::stop_token& stop = {});

  /// False once it was closed or lost; commands are then not started.
  bool is_open() const;
  SandboxReport report() const;
  /// Bounded in time, and safe to call again.
  Cleanup close();

 private:
  explicit Sandbox(std::shared_ptr<sandbox::Session> session);
  std::shared_ptr<sandbox::Session> session_;
};

}  // namespace cordon
