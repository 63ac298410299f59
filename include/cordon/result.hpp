// What happened to a command.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cordon/policy.hpp"
#include "cordon/reason.hpp"

namespace cordon {

struct Exited {
  int code = 0;
};
/// Killed by a signal that Cordon did not send.
struct Signaled {
  int signal = 0;
};
struct TimedOut {};
struct OutputLimit {
  std::string detail;  ///< Which limit: the output's, the disk's or the journal's.
};
struct OutOfMemory {};
struct Cancelled {
  bool started = false;
  bool output_closed = false;  ///< The reader of its output went away.
};
/// Nothing was executed.
struct NotStarted {
  Reason reason;
};
/// It may have run, but the engine or the container went away before saying how it ended.
struct Lost {
  std::string detail;
};

using Ending =
    std::variant<NotStarted, Exited, Signaled, TimedOut, OutputLimit, OutOfMemory, Cancelled, Lost>;

/// The exact bytes from both ends of a stream. `tail` is empty unless some were dropped between.
struct Captured {
  std::string head;
  std::string tail;
  std::uint64_t dropped = 0;

  /// With no mark where bytes were dropped.
  std::string text() const { return head + tail; }
  std::uint64_t bytes() const { return head.size() + dropped + tail.size(); }
};

struct Usage {
  std::chrono::milliseconds cpu{};
  Bytes peak_memory;  ///< The resident size of the largest process.
};

enum class Enforcement { full, partial, none };
enum class Denial { filesystem, network, spawn };
enum class Cleanup { confirmed, unconfirmed };
enum class Limit { pids, memory, disk, timeout, output };

std::string_view to_string(Enforcement enforcement);
std::string_view to_string(Denial denial);
std::string_view to_string(Cleanup cleanup);
std::string_view to_string(Limit limit);

/// The sandbox as it was measured. Facts that a refused run never reached are empty.
struct SandboxReport {
  std::string id;  ///< The value of the container's cordon.run label.
  std::optional<Mode> mode;
  std::string engine;
  std::string image;
  std::string image_id;
  std::optional<User> user;
  std::optional<Enforcement> enforcement;
  std::vector<std::string> unenforced;
  std::optional<Denial> denied;  ///< A refused connection, or a hint from stderr.
  Cleanup cleanup = Cleanup::confirmed;
  std::optional<Network> network{};
  std::optional<Limit> limit{};  ///< The one that the command hit, as the kernel or Cordon counted.
  /// Those of `unenforced` that may well hold, but cannot be seen from inside.
  std::vector<std::string> unmeasured{};
  bool pooled = false;  ///< Its container came from a pool.
  /// Cleanup is unconfirmed only because the pool is still removing the container. Its processes
  /// were seen dead.
  bool removal_pending = false;
  std::vector<std::string> secrets{};  ///< As in the policy: it has a placeholder for each.
  bool root = false;                   ///< As in the policy.
};

/// A host that the sandbox asked Cordon to reach.
struct HostConnection {
  std::string host;
  std::uint16_t port = 0;  ///< 0 if only its name was looked up.
  bool allowed = false;
  std::uint64_t count = 0;
  std::vector<std::string> secrets{};  ///< The names of those that were sent to it.
};

struct Result {
  Ending ending;
  Captured out;
  Captured err;
  std::chrono::milliseconds duration{};  ///< Of the command, without the container's start.
  Usage usage;
  SandboxReport sandbox;
  std::vector<std::string> warnings;
  /// What this machine did to the command that may have made it fail, such as a full disk or a
  /// reader that stalled. Empty if nothing was seen. A verification is then not_run.
  std::string interference{};
  /// While the command ran, by any process of its sandbox: the first 100 allowed, and 100 refused.
  std::vector<HostConnection> connections{};

  /// It ran and exited with 0.
  bool succeeded() const;
};

/// The `outcome` in JSON, such as "timed_out".
std::string_view outcome_name(const Ending& ending);

/// The status that `cordon run` exits with.
int exit_status(const Ending& ending);

/// One line for people, such as "exited with 2".
std::string describe(const Ending& ending);

}  // namespace cordon
