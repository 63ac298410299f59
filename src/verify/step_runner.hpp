// Runs the steps of one profile, within its budgets of time and of kept output.
#pragma once

#include "environment/open.hpp"
#include "verify/kept_output.hpp"
#include "verify/names/collector.hpp"
#include "verify/summaries.hpp"

namespace cordon::verification {

/// One list of steps.
struct Stage {
  std::string_view kind;  ///< As in "setup command".
  const std::vector<project::Command>& commands;
  std::optional<std::size_t> first_step;  ///< In Profile::steps(). The install is not among those.
  const decltype(VerifyOptions::on_command)& announce;
  std::vector<CommandResult>& results;
  Collector* collector = nullptr;  ///< For those whose tests get names.
};

struct Ran {
  std::string name;                ///< As in "command 2 of 3 ('make')".
  std::string outcome;             ///< As in "exited with 2".
  std::size_t step = SIZE_MAX;     ///< In Profile::steps().
  Captured output;                 ///< Both streams, in the order in which they arrived.
  const Result* result = nullptr;  ///< Null if there was no time left for it.
  Said said;
  Named named;

  bool passed() const { return result != nullptr && result->succeeded(); }
  /// In the runner's words, if it failed a test whatever it exited with.
  std::string failed_test() const;
  /// The same, if it passed or has its runner's code for that.
  std::optional<std::string> no_test_ran() const;
};

class StepRunner {
 public:
  StepRunner(environment::Sandbox& sandbox, const VerifyOptions& options, std::stop_token stop)
      : sandbox_(sandbox), options_(options), stop_(std::move(stop)) {}

  /// Throws NotRun for an ending that says nothing about the command.
  Ran run(const Stage& stage, std::size_t index);
  /// Sentences on why it may have failed, and a part of its output.
  std::string circumstances(const Ran& ran) const;

  /// Only the commands' own time counts, and not what a slow reader or a stopped Cordon takes.
  std::chrono::milliseconds spent{};

 private:
  environment::Sandbox& sandbox_;
  const VerifyOptions& options_;
  std::stop_token stop_;
  KeptOutput kept_{1_MiB};
};

}  // namespace cordon::verification
