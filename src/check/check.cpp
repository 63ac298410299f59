#include "cordon/check.hpp"

#include "check/answer.hpp"
#include "check/input.hpp"
#include "deps/provision.hpp"
#include "policy/denial.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon {
namespace checking {
namespace {

using project::NotRun;
using Status = CheckReport::Status;

/// The operator's config is shared with `run`, for which it may allow more.
Policy closed_policy(const Policy& operators, const CheckOptions& options) {
  Policy policy = operators;
  if (policy.mode == Mode::workspace_write) policy.mode = Mode::read_only;
  policy.network = Network::none;
  for (Mount& mount : policy.mounts) mount.writable = false;
  policy.env = {{"CORDON_ENV", options.env_name}};
  return project::sandboxed_policy(policy, Mode::read_only);
}

std::string crash_detail(const std::string& name, const Result& result) {
  std::string detail = cat(name, " ", describe(result.ending));
  if (result.sandbox.denied)
    detail += cat(": ", to_string(*result.sandbox.denied),
                  " denied: ", policy::explain(*result.sandbox.denied));
  const std::string end = last_characters(trim(result.err.text()), 400);
  return end.empty() ? detail : cat(detail, ". Its stderr ends with:\n", end);
}

/// That is the check's own fault. As not_run, it would let a repository mute the other checks.
bool names_no_program(const Ending& ending) {
  const auto* refused = std::get_if<NotStarted>(&ending);
  return refused != nullptr && (refused->reason.code == Code::command_not_found ||
                                refused->reason.code == Code::command_not_executable);
}

class Checking {
 public:
  Checking(const CheckOptions& options, std::stop_token stop)
      : options_(options), stop_(std::move(stop)) {}

  CheckReport run(const Policy& policy) {
    try {
      run_checks(closed_policy(policy, options_));
    } catch (const std::exception& error) {
      const NotRun not_run = NotRun::from(error);
      report_.basis = not_run.basis();
      report_.reason = not_run.reason();
      problems_.insert(problems_.begin(), not_run.what());
      report_.detail = join(problems_, "\n");
    }
    if (session_.close() != Cleanup::confirmed)
      report_.warnings.emplace_back("the container was not seen to go");
    return std::move(report_);
  }

 private:
  void run_checks(const Policy& policy) {
    deps::validate(options_.dependencies);
    const project::Config config = project::load_config(policy, options_.config, stop_);
    const Input input(options_.input, stop_);
    if (!config.checks.empty()) {
      const deps::Provision provision =
          deps::provision(policy, config, options_.dependencies, stop_);
      report_.warnings = provision.warnings;
      provision.open(session_, stop_);
      append(report_.warnings, session_.plan().warnings);
    }
    for (const project::Check& check : config.checks) run_check(check, input);

    const auto errors = std::count_if(
        report_.diagnostics.begin(), report_.diagnostics.end(),
        [](const Diagnostic& found) { return found.severity == Diagnostic::Severity::error; });
    report_.status = !problems_.empty() ? Status::error : errors > 0 ? Status::fail : Status::pass;
    report_.detail = !problems_.empty() ? join(problems_, "\n")
                     : config.checks.empty()
                         ? "no checks are declared"
                         : cat(counted(config.checks.size(), "check"), " gave ",
                               counted(report_.diagnostics.size(), "diagnostic"), ", with ",
                               counted(errors, "error"));
  }

  void run_check(const project::Check& check, const Input& input) {
    const auto allowed = session_.plan().policy.limits.timeout;
    const Request request{.argv = check.command,
                          .timeout = std::min(check.timeout.value_or(allowed), allowed),
                          .no_spawn = !check.allow_spawn};
    std::string output;
    const auto keep = [&output](Stream stream, std::string_view bytes) {
      if (stream == Stream::out) output += bytes;
      return output.size() <= largest_answer;
    };
    const Result result =
        session_.run(request, {.input = input.from_the_start(), .on_output = keep}, stop_);
    if (output.size() > largest_answer) {
      problems_.push_back(check.name + " printed more than 4 MiB");
    } else if (!result.succeeded()) {
      if (!names_no_program(result.ending)) project::throw_unless_it_ran(check.name, result.ending);
      problems_.push_back(crash_detail(check.name, result));
    } else {
      const Answer answer = read_answer(check.name, output);
      append(report_.diagnostics, answer.diagnostics);
      append(problems_, answer.problems);
    }
  }

  const CheckOptions& options_;
  std::stop_token stop_;
  sandbox::Session session_;
  CheckReport report_;
  std::vector<std::string> problems_;
};

}  // namespace
}  // namespace checking

CheckReport check(const Policy& policy, const CheckOptions& options, const std::stop_token& stop) {
  return checking::Checking(options, stop).run(policy);
}

}  // namespace cordon
