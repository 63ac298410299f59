// An independent verdict on a repository, from a profile of its .cordon.yml.
#pragma once

#include <chrono>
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

/// Where the project's config is read from. By default: .cordon.yml in the workspace.
struct ConfigSource {
  std::filesystem::path file{};
  std::string git_ref{};  ///< Read it from this commit, so that a change cannot weaken its checks.
};

/// How a snapshot of the repository's dependencies is found or made.
struct DependencyOptions {
  bool build = false;  ///< Lets the fetch of those read from the package registries.
  std::string base_image{};
  bool host_network = false;  ///< The hosts that a lockfile names may be private ones.
  std::map<std::string, std::string> mirrors{};  ///< By their kind, as in "npm" or "conda".
  std::filesystem::path ca_file{};
  bool allow_source = false;  ///< Python packages whose code runs while they are fetched.
  std::filesystem::path host_project{};  ///< Lends the dependencies that the workspace lacks.
  bool refresh = false;  ///< With `build`: fetches again, though there is a snapshot.
};

struct CommandResult {
  std::string command;
  Result result;
  std::string folder{};            ///< Its `in`. Empty for the workspace itself.
  bool prepares_packages = false;  ///< It is a step of Cordon's own, before the profile's setup.
};

/// `write` reads too. It is for commits that the operator trusts.
enum class CacheUse { none, read, write };

struct VerifyOptions {
  /// Its name, or that of one cell of its matrix. Unset: the only one, or "default".
  std::optional<std::string> profile{};
  ConfigSource config{};
  std::string base{};  ///< A git ref to compare with.
  std::string job{};   ///< The value of the container's cordon.job label.
  std::chrono::milliseconds overall_timeout = std::chrono::minutes(30);
  std::filesystem::path artifacts{};  ///< The folder that receives the profile's artifacts.
  DependencyOptions dependencies{};

  /// Called on the caller's thread. `number` counts from 1.
  std::function<void(std::size_t number, std::size_t total, const std::string& command)>
      on_command{};
  std::function<void(Stream, std::string_view)> on_output{};
  std::function<void(const CommandResult&)> on_result{};
  /// As on_command, for the profile's setup. The two callbacks above serve that too.
  std::function<void(std::size_t number, std::size_t total, const std::string& command)> on_setup{};

  /// Uses the profile that `cordon init` would write, and reads no config.
  bool automatic = false;
  bool control = false;  ///< After a fail, runs the profile on the merge base of `base` too.
  /// With the default `max_output`, the commands before the last share 1 MiB of kept output. This,
  /// or another `max_output`, gives each its own.
  bool keep_all_output = false;
  /// The id of a scratch sandbox. Its workspace is verified with that sandbox's changes, and with
  /// the config that the host has.
  std::string changes_of{};
  /// Called before the profile's services start, with their names.
  std::function<void(const std::vector<std::string>&)> on_services{};
  CacheUse cache = CacheUse::none;
  std::string cache_project{};  ///< Whose caches these are. Empty: the workspace's path.
  /// As on_command, for the steps of the profile's `compile`.
  std::function<void(std::size_t number, std::size_t total, const std::string& command)>
      on_compile{};
  std::string ref{};              ///< Verifies this commit, in place of the workspace's files.
  std::filesystem::path patch{};  ///< Applied on top of those files or that commit.
  std::vector<std::string> arguments{};  ///< For the last command, to choose tests.
};

/// Why nothing can be said about the change.
enum class Basis {
  no_worktree,
  no_config,
  config_error,
  no_profile_requested,
  unknown_profile,
  no_commands,
  environment_not_provisioned,
  sandbox_unavailable,
  sandbox_image_build_failed,
  dependency_drift,
  sandbox_lost,
  cancelled,
  tool_missing,
  dependencies_missing,
  setup_failed,
  no_tests,
  interference,
  service_failed,
  compile_failed,
  patch_rejected,
};

/// Paths relative to the workspace, sorted.
struct Changes {
  std::string merge_base;
  std::vector<std::string> added_tests;
  std::vector<std::string> modified_tests;
  std::vector<std::string> deleted_tests;
  std::vector<std::string> production_files;  ///< Added, modified or deleted.
  std::vector<std::string> moved_tests{};     ///< Their old paths. The new ones count as added.
  std::vector<std::string> runner_files{};    ///< Those of all these that decide how tests run.
};

struct TestCase {
  enum class Outcome { passed, failed, skipped };
  std::string suite;
  std::string name;
  Outcome outcome = Outcome::passed;
  std::string message;  ///< For one that failed.
  std::chrono::milliseconds duration{};
};

struct TestFailure {
  TestCase test;
  std::string file{};  ///< Relative to the workspace. Empty if its runner named no place.
  std::size_t line = 0;
  /// With these as VerifyOptions::arguments, little more than this test runs. There are none if
  /// they would not reach its runner.
  std::vector<std::string> arguments{};
};

/// What the runners and the profile's reports say.
struct Tests {
  std::size_t total = 0;
  std::size_t failed = 0;
  std::size_t skipped = 0;
  std::vector<TestCase> cases{};
  std::size_t passed = 0;
  std::vector<TestFailure> failures{};  ///< The first 100.
};

struct ServiceReport {
  /// `stopped`: the run ended before it was ready, through no fault of its own.
  enum class Status { ready, failed, stopped };
  std::string name;
  Status status = Status::stopped;
  std::string detail;                       ///< For one that failed.
  std::chrono::milliseconds ready_after{};  ///< The container's start included.
  std::string log;                          ///< The end of its stdout and stderr.
  SandboxReport sandbox;
};

/// What a cell takes from its profile's matrix.
struct MatrixValues {
  std::string image;  ///< Empty if the matrix names none.
  Environment env;
  std::map<std::string, std::string> tools{};  ///< Each one's version, as the matrix has it.
};

/// A tool of the project's, as the sandbox had it.
struct ToolReport {
  std::string name;
  std::string version;
  bool is_installed = false;  ///< By a build.
};

struct Verdict {
  enum class Status { pass, fail, not_run };
  /// The same profile on an earlier commit.
  struct Control {
    Status status = Status::not_run;
    std::string detail;
    std::vector<std::string> broken{};  ///< The first tests or commands that only the change fails.
    std::vector<std::string> flaky{};   ///< Those that it failed once, and passed once.
  };
  struct Cache {
    bool restored = false;
    bool saved = false;
    std::string detail;    ///< Why it was not restored.
    std::string commit{};  ///< HEAD of when the one that was found had been saved.
  };

  Status status = Status::not_run;
  std::optional<Basis> basis;    ///< Set for not_run.
  std::optional<Reason> reason;  ///< The refusal behind the basis, if there was one.
  std::string detail;
  std::string profile;
  std::string image;
  std::string image_reason;
  std::vector<CommandResult> commands;
  std::vector<std::string> not_reached;
  std::optional<Changes> changes;
  std::vector<std::string> artifacts;  ///< Relative to the artifacts folder.
  std::vector<std::string> warnings;
  std::optional<Mode> mode{};  ///< These two are unset if the policy was refused.
  std::optional<Network> network{};
  std::vector<CommandResult> setup{};
  std::optional<Tests> tests{};  ///< Unset if no runner named a test.
  std::optional<Control> control{};
  std::vector<ServiceReport> services{};
  std::string cell{};  ///< As in "unit[TZ=UTC]". Without a matrix, the profile's name.
  std::optional<MatrixValues> matrix{};
  std::optional<Cache> cache{};  ///< Unset unless it was asked for, and the profile has one.
  std::vector<CommandResult> compile{};
  std::vector<ToolReport> tools{};  ///< Those whose version is known.
};

/// Of several cells, in the order of the config.
struct Verdicts {
  /// `fail` if any failed, else `not_run` if any did not run.
  Verdict::Status status = Verdict::Status::not_run;
  std::vector<Verdict> runs;
};

struct VerifyAllOptions {
  /// For each cell, which gets a folder of its own below `artifacts`. With a `profile`, only that
  /// one's cells run. Its callbacks are not used.
  VerifyOptions each{};
  std::size_t jobs = 0;  ///< How many run at once. 0: as many as the cores and the memory allow.

  /// Called once, before the first cell starts.
  std::function<void(const std::vector<std::string>& cells)> on_cells{};
  /// These two are called on the cell's own thread, and so are the callbacks that on_start sets.
  /// `cell` counts from 0.
  std::function<void(std::size_t cell, VerifyOptions& its_own)> on_start{};
  std::function<void(std::size_t cell, const Verdict&)> on_verdict{};
};

std::string_view to_string(Basis basis);
std::string_view to_string(TestCase::Outcome outcome);
std::string_view to_string(Verdict::Status status);
std::string_view to_string(ServiceReport::Status status);

/// The cells of a matrix run one after another, and the verdict is that of the first which failed,
/// else of the first which did not run, else of the last.
Verdict verify(const Policy& policy, const VerifyOptions& options = {},
               const std::stop_token& stop = {});

/// Every profile and every cell of its matrix, each in a sandbox of its own.
Verdicts verify_all(const Policy& policy, const VerifyAllOptions& options = {},
                    const std::stop_token& stop = {});

/// 0, 1 or 125, as `git bisect run` reads them.
int exit_status(const Verdict& verdict);
std::string to_json(const Verdict& verdict);
std::string to_junit(const Verdict& verdict);
/// For the page of a CI job. Text from the repository stays text.
std::string to_markdown(const Verdict& verdict);

int exit_status(const Verdicts& verdicts);
std::string to_json(const Verdicts& verdicts);
std::string to_junit(const Verdicts& verdicts);
std::string to_markdown(const Verdicts& verdicts);

}  // namespace cordon
