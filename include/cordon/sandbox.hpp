// Running commands. The library never exits the program and installs no signal handler.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/changes.hpp"
#include "cordon/policy.hpp"
#include "cordon/reason.hpp"
#include "cordon/request.hpp"
#include "cordon/result.hpp"

namespace cordon {

namespace sandbox {
class Session;
}
namespace changes {
class Local;
}

/// Opens a sandbox, runs one command in it and removes it.
Result run(const Policy& policy, const Request& request, const Io& io = {},
           const std::stop_token& stop = {});

/// What run() would do.
struct Preview {
  std::vector<std::string> argv;  ///< The engine's; the command itself is never part of it.
  Policy policy;                  ///< With the mode, workspace, image and user filled in.
  std::vector<std::string> warnings;
  std::string manifest{};  ///< On Kubernetes: the Job that `argv` creates, as JSON.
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
  /// From now on its output never holds it up. The result still has the head and the tail.
  void discard_output();
  void cancel();
  /// Discards unread output and blocks until the end.
  Result wait();
  /// Empty if it still runs after that time. Unread output stays.
  std::optional<Result> wait_for(std::chrono::milliseconds time);

 private:
  friend class Sandbox;
  friend class Process;
  struct State;
  explicit Task(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// A command that runs beside a sandbox's others, until it ends, its timeout passes or the sandbox
/// closes. One thread may write while another reads.
class [[nodiscard]] Process : public Task {
 public:
  /// To its stdin. Blocks while it is behind; false once it has ended or its input was closed.
  bool write(std::string_view bytes);
  void close_input();
  /// To its process group, as a terminal would send it.
  void signal(int number);

 private:
  friend class Sandbox;
  explicit Process(std::unique_ptr<State> state);
};

/// One container. run() and start() queue their commands in the order of the calls, and leave no
/// process behind; files in /tmp and in a scratch workspace last. Safe to share between
/// threads. Destroying it cancels its commands and removes the container.
class Sandbox {
 public:
  static Expected<Sandbox> open(const Policy& policy, const std::stop_token& stop = {});

  Sandbox(Sandbox&&) noexcept;
  Sandbox& operator=(Sandbox&&) noexcept;
  ~Sandbox();

  Result run(const Request& request, const Io& io = {}, const std::stop_token& stop = {});
  Task start(Request request, std::string input = {}, const std::stop_token& stop = {});
  /// Does not queue. Returns once the command has started.
  Expected<Process> spawn(Request request, const std::stop_token& stop = {});

  /// As diff_of(), apply_from(), copy_into() and copy_from(). They do not queue.
  Expected<Diff> diff(const DiffOptions& options = {}, const std::stop_token& stop = {});
  Expected<Applied> apply(const ApplyOptions& options = {}, const std::stop_token& stop = {});
  Expected<Copied> copy_into(const std::filesystem::path& source, const std::string& inside,
                             const std::stop_token& stop = {});
  Expected<Copied> copy_from(const std::string& inside, const std::filesystem::path& target,
                             const std::stop_token& stop = {});

  /// False once it was closed or lost; commands are then not started.
  bool is_open() const;
  SandboxReport report() const;
  /// Bounded in time, and safe to call again.
  Cleanup close();

 private:
  explicit Sandbox(std::shared_ptr<sandbox::Session> session);
  std::shared_ptr<sandbox::Session> session_;
  std::unique_ptr<changes::Local> changes_;
};

}  // namespace cordon
