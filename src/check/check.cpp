#include <unistd.h>

#include <array>

#include "base/host/files.hpp"
#include "base/host/stop.hpp"
#include "base/model/refusal.hpp"
#include "base/os/fd.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "check/answer.hpp"
#include "check/report.hpp"
#include "cordon/check.hpp"
#include "environment/facts.hpp"
#include "environment/open.hpp"
#include "policy/denial.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"

namespace cordon {
namespace checking {
namespace {

using project::NotRun;
using Status = CheckReport::Status;

constexpr const char* cannot_store = "cannot store the input";

void check_size(std::uint64_t size) {
  if (Bytes{size} > 256_MiB)
    throw Refusal(Code::invalid_request, "input: it is larger than 256 MiB",
                  "give the checks less");
}

/// The input of all checks, which each reads from its start. All but a file is stored for that.
class Input {
 public:
  /// Refuses more than 256 MiB.
  Input(const Stdin& given, const std::stop_token& stop) {
    if (const auto* bytes = std::get_if<std::string>(&given)) {
      check_size(bytes->size());
      start_spool();
      os::write_all(fd_, *bytes, cannot_store);
    }
    const auto* descriptor = std::get_if<Descriptor>(&given);
    if (descriptor == nullptr) return;
    struct stat status {};
    if (::fstat(descriptor->fd, &status) != 0 || S_ISDIR(status.st_mode)) {
      throw Refusal(Code::invalid_request, "input: it is not a file or a stream", "name a file");
    }
    if (!S_ISREG(status.st_mode)) {
      spool(descriptor->fd, stop);
      return;
    }
    fd_ = descriptor->fd;
    start_ = ::lseek(fd_, 0, SEEK_CUR);
    check_size(static_cast<std::uint64_t>(std::max<off_t>(status.st_size - start_, 0)));
  }

  Stdin from_the_start() const {
    if (fd_ < 0) return {};
    ::lseek(fd_, start_, SEEK_SET);
    return Descriptor{fd_};
  }

 private:
  void start_spool() {
    spooled_ = host::unnamed_file();
    fd_ = spooled_.get();
  }

  void spool(int from, const std::stop_token& stop) {
    start_spool();
    const host::StopFd stopped(stop);
    std::string buffer(256U << 10U, '\0');
    for (std::uint64_t total = 0;;) {
      std::array entries{pollfd{from, POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};
      os::poll_until(entries, os::never);
      if (stop.stop_requested()) throw Interrupted();
      const auto count = os::read_some(from, buffer);
      if (count == 0U) return;
      check_size(total += count.value_or(0));
      os::write_all(fd_, {buffer.data(), count.value_or(0)}, cannot_store);
    }
  }

  int fd_ = -1;
  os::Fd spooled_;
  off_t start_ = 0;
};

/// The operator's config is shared with `run`, for which it may allow more.
Policy closed_policy(const Policy& operators, const CheckOptions& options) {
  Policy policy = policy::without_network(operators);
  if (policy.mode == Mode::workspace_write) policy.mode.reset();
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
      report_.detail = cat(not_run.what(), problems_.empty() ? "" : "\n", problems());
    }
    if (const auto left_out = found_ - report_.diagnostics.size(); left_out > 0)
      report_.warnings.push_back(
          cat("the report leaves out the ", left_out, " least severe of ", found_, " diagnostics"));
    SandboxReport unused;
    sandbox_.close(unused);
    append(report_.warnings, sandbox_.warnings);
    return std::move(report_);
  }

 private:
  void run_checks(Policy policy) {
    if (!options_.config.git_ref.empty()) policy.trusted_refs.push_back(options_.config.git_ref);
    if (options_.overall_timeout && options_.overall_timeout->count() <= 0)
      throw Refusal(Code::invalid_request, "overall-timeout: must be longer than zero",
                    "correct that option");
    const auto loaded = project::load_config(policy, options_.config, stop_);
    if (!loaded)
      throw NotRun(Basis::no_config, "there is no .cordon.yml; 'cordon init' writes one");
    const environment::Plan plan = environment::plan_project(policy, options_.dependencies, loaded);
    const project::Config& config = plan.config;
    const Input input(options_.input, stop_);
    if (!config.checks.empty()) sandbox_.launch(plan, environment::provide(plan, stop_), stop_);
    sandbox_.install(stop_);
    std::size_t done = 0;
    while (done < config.checks.size() && time_left().count() > 0)
      run_check(config.checks[done++], input);
    if (options_.overall_timeout && time_left().count() <= 0 &&
        (done < config.checks.size() || !problems_.empty())) {
      problems_.insert(0, cat("the overall budget of ", format_duration(*options_.overall_timeout),
                              " ran out, with ", counted(config.checks.size() - done, "check"),
                              " not reached\n"));
    }

    report_.status = !problems_.empty() ? Status::error : errors_ > 0 ? Status::fail : Status::pass;
    report_.detail = !problems_.empty() ? problems()
                     : config.checks.empty()
                         ? "no checks are declared"
                         : cat(counted(config.checks.size(), "check"), " gave ",
                               counted(found_, "diagnostic"), ", with ", counted(errors_, "error"));
  }

  std::chrono::milliseconds time_left() const {
    return options_.overall_timeout.value_or(std::chrono::milliseconds::max()) - spent_;
  }

  void add_problem(const std::string& problem) {
    constexpr std::size_t most_bytes = 256U << 10U;
    if (problems_.size() < most_bytes) {
      problems_ += cat(problem.substr(0, 4096), '\n');
    } else {
      ++more_problems_;
    }
  }

  std::string problems() const {
    return more_problems_ > 0 ? cat(problems_, "and ", counted(more_problems_, "more problem"))
                              : problems_.substr(0, problems_.size() - 1);
  }

  void add_answer(Answer answer) {
    for (const std::string& problem : answer.problems) add_problem(problem);
    for (Diagnostic& found : answer.diagnostics) {
      ++found_;
      if (found.severity == Diagnostic::Severity::error) ++errors_;
      report_.diagnostics.push_back(std::move(found));
    }
    keep_most_severe(report_.diagnostics, 20'000, 4_MiB);
  }

  void run_check(const project::Check& check, const Input& input) {
    const auto allowed = session_.plan().policy.limits.timeout;
    const Request request{
        .argv = check.command,
        .timeout = std::min({check.timeout.value_or(allowed), allowed, time_left()}),
        .no_spawn = !check.allow_spawn};
    std::string output;
    const auto keep = [&output](Stream stream, std::string_view bytes) {
      if (stream == Stream::out) output += bytes;
      return output.size() <= largest_answer;
    };
    const Result result =
        session_.run(request, {.input = input.from_the_start(), .on_output = keep}, stop_);
    spent_ += std::holds_alternative<TimedOut>(result.ending) ? *request.timeout : result.duration;
    if (output.size() > largest_answer) {
      add_problem(check.name + " printed more than 4 MiB");
    } else if (!result.succeeded()) {
      if (!names_no_program(result.ending)) project::throw_unless_it_ran(check.name, result);
      add_problem(crash_detail(check.name, result));
    } else {
      add_answer(read_answer(check.name, output));
    }
  }

  const CheckOptions& options_;
  std::stop_token stop_;
  environment::Sandbox sandbox_;
  sandbox::Session& session_ = sandbox_.session;
  CheckReport report_;
  std::string problems_;  ///< Each with its newline.
  std::size_t more_problems_ = 0;
  std::size_t found_ = 0;
  std::size_t errors_ = 0;
  std::chrono::milliseconds spent_{};
};

}  // namespace

}  // namespace checking

CheckReport check(const Policy& policy, const CheckOptions& options, const std::stop_token& stop) {
  return checking::Checking(options, stop).run(policy);
}

}  // namespace cordon
