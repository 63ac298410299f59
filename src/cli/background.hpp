// What the subcommands for detached runs and warm sandboxes share.
#pragma once

#include <stop_token>
#include <vector>

#include "background/messages.hpp"
#include "base/host/stop.hpp"
#include "cli/arguments.hpp"
#include "cli/options.hpp"
#include "cordon/changes.hpp"

namespace cordon::cli {

/// For a command that nobody waits for, unless the operator sets a timeout.
inline constexpr std::chrono::hours detached_timeout{24};
std::chrono::milliseconds read_lasting_timeout(const Arguments& arguments);

/// For --from: the source's policy, as far as the flags narrow it.
Policy read_policy_of_fork(const background::Source& source, const Arguments& arguments);
/// For `open` and `shell`. With --from it is a fork, and otherwise it has the plan of `read_own`.
background::Job read_job(const Arguments& arguments,
                         const std::function<environment::Plan()>& read_own,
                         const std::stop_token& stop);
/// That of `open`.
background::Job read_open_job(const Arguments& arguments, const std::stop_token& stop);

/// For --in. Refuses the options that would change the sandbox's policy.
Request read_warm_request(const Arguments& arguments, decltype(&read_request) read = read_request);
void refuse_fixed_options(const Arguments& arguments, const std::vector<OptionGroup>& groups);

/// A call whose command has a terminal, which is relayed to this process's own.
Result call_with_terminal(const std::string& id, const Request& request,
                          background::Purpose purpose, const Io& io, const std::stop_token& stop);

/// The id that the first operand stands for. Refuses more than `most`.
std::string read_id(const Arguments& arguments, std::size_t most = 1);

/// Prints the id, and returns the exit status. If nobody can learn the id, it calls `end`.
int announce(const Detached& detached, const Arguments& arguments,
             const std::function<void()>& end);

int cleanup_status(Cleanup cleanup);

/// Lets the program go on after its caller has got an exit status. The constructor forks, so it
/// must come before any thread, and returns in the child. The parent only passes signals on.
class Lingering {
 public:
  Lingering();

  /// Fires on a signal and, until release(), when the parent dies.
  std::stop_token stop() const { return stop_->token(); }
  /// The parent exits with `status`, and this process lets go of all that it inherited.
  void release(int status);

 private:
  std::vector<int> inherited_;
  os::Fd parent_;
  std::unique_ptr<host::EitherStop> stop_;
  std::optional<host::StopOn> on_parents_death_;
};

/// A line for each of the first `most` files, and one that sums them up.
std::string stat_of(const Diff& diff, std::size_t most = SIZE_MAX);

}  // namespace cordon::cli
