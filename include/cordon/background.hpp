// Runs and sandboxes that outlive their caller. Each belongs to one background `cordon` process,
// and is named by an id that any process of the same user can use. Its name, or a start of
// the id that no other has, does as well.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/request.hpp"
#include "cordon/result.hpp"

namespace cordon {

struct DetachOptions {
  std::filesystem::path executable{};   ///< `cordon`, of this release. Empty: from PATH.
  Bytes max_journal = 1_GiB;            ///< Both streams together.
  std::optional<Descriptor> input{};    ///< The command's stdin. The run keeps a copy of it.
  std::filesystem::path result_file{};  ///< If set, it gets the result's JSON when the run ends.
  std::string name{};
};

struct Detached {
  std::string id;
  std::vector<std::string> warnings;
};

/// Returns once the command has started.
Expected<Detached> start_detached(const Policy& policy, const Request& request,
                                  const DetachOptions& options = {},
                                  const std::stop_token& stop = {});

struct ReadOptions {
  Stream stream = Stream::out;
  std::uint64_t from_byte = 0;
  bool follow = false;
};

/// Gives a run's output to `on_bytes` until that returns false. Returns the result if the run has
/// ended and all was read. Stopping a reader never affects the run.
Expected<std::optional<Result>> read_journal(const std::string& id, const ReadOptions& options,
                                             const std::function<bool(std::string_view)>& on_bytes,
                                             const std::stop_token& stop = {});

/// Empty if `stop` fired first.
Expected<std::optional<Result>> wait_detached(const std::string& id,
                                              const std::stop_token& stop = {});

/// Empty also if the run goes on after that time.
Expected<std::optional<Result>> wait_detached_for(const std::string& id,
                                                  std::chrono::milliseconds time,
                                                  const std::stop_token& stop = {});

/// Ends the run's processes, and returns its result. A run that had ended keeps its own.
Expected<Result> kill_detached(const std::string& id);

struct WarmOptions {
  std::filesystem::path executable{};  ///< As in DetachOptions.
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(30);
  /// The default and the most for the timeout of start_in(). Unset: the policy's.
  std::optional<std::chrono::milliseconds> lasting_timeout{};
  std::string name{};
};

Expected<Detached> open_warm(const Policy& policy, const WarmOptions& options = {},
                             const std::stop_token& stop = {});

/// Waits for the calls before it. A stop, or this process's death, ends only this command.
Result run_in(const std::string& id, const Request& request, const Io& io = {},
              const std::stop_token& stop = {});

/// A detached run in a warm sandbox, beside its other commands. It lasts until it ends or the
/// sandbox closes. `options.executable` is not used.
Expected<Detached> start_in(const std::string& id, const Request& request,
                            const DetachOptions& options = {}, const std::stop_token& stop = {});

/// The changes of a scratch copy are kept.
Expected<Cleanup> close_warm(const std::string& id);

struct BackgroundEntry {
  enum class Kind { run, sandbox };
  std::string id;
  Kind kind = Kind::run;
  std::chrono::system_clock::time_point started;
  std::filesystem::path workspace;
  std::vector<std::string> argv;
  SandboxReport sandbox;
  std::optional<Ending> ending;  ///< Empty while it lives.
  std::string warm_id{};         ///< For a run of start_in(): its warm sandbox.
  std::string name{};
  std::map<std::string, std::string> labels{};
  std::optional<std::size_t> changed_files{};  ///< For a sandbox with a scratch copy.
  std::vector<std::string> checkpoints{};
};

/// The oldest first.
Expected<std::vector<BackgroundEntry>> list_background();

struct Collected {
  std::vector<std::string> journals;
  std::vector<std::string> containers;
  std::vector<std::string> warnings;
};

inline constexpr std::chrono::milliseconds default_journal_age = std::chrono::days(7);

/// Removes the journals and the kept changes that are older than `age`, and this user's containers
/// whose owner is dead, from each usable engine that `policy` stands for.
Expected<Collected> collect_garbage(const Policy& policy,
                                    std::chrono::milliseconds age = default_journal_age,
                                    const std::stop_token& stop = {});

}  // namespace cordon
