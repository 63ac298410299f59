#include "sandbox/classify.hpp"

#include <cerrno>

#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"

namespace cordon::sandbox {
namespace {

using std::chrono::milliseconds;

bool disk_was_full(const Result& result, const protocol::Exit& exit) {
  if (!exit.least_free_space || exit.cause == protocol::Exit::Cause::disk) return false;
  if (*exit.least_free_space < (1_MiB).count) return true;
  // A quick writer can fill the rest and delete its file between two samples. Its word counts only
  // on a disk that was seen to be that nearly full.
  return *exit.least_free_space < (256_MiB).count &&
         contains_any(lowercase(result.out.text() + result.err.text()),
                      {"no space left on device", "enospc"});
}

}  // namespace

Ending classify(const protocol::Exit& exit, const Limits& limits,
                const std::optional<Ending>& host_reason) {
  using Cause = protocol::Exit::Cause;
  switch (exit.cause) {
    case Cause::deadline: return TimedOut{};
    case Cause::output:
      return OutputLimit{
          cat("it wrote more than ", format_size(limits.kill_after_output.value_or(Bytes())))};
    case Cause::disk:
      return OutputLimit{cat("its scratch copy outgrew ", format_size(limits.disk))};
    case Cause::host: return host_reason.value_or(Lost{"the supervisor stopped it unasked"});
    case Cause::none:
      if (exit.oom_killed && (exit.code != 0 || exit.signal != 0)) return OutOfMemory{};
      if (exit.signal != 0) return Signaled{exit.signal};
      return Exited{exit.code};
  }
  return Lost{"the supervisor reported an unknown ending"};
}

std::optional<Limit> limit_hit(const protocol::Exit& exit) {
  using Cause = protocol::Exit::Cause;
  if (exit.cause == Cause::output) return Limit::output;
  if (exit.cause == Cause::disk) return Limit::disk;
  // A command that lost a process, or could not start one, often waits for it until the deadline.
  if (exit.oom_killed) return Limit::memory;
  if (exit.hit_pids_limit) return Limit::pids;
  if (exit.cause == Cause::deadline) return Limit::timeout;
  return std::nullopt;
}

std::string limit_warning(Limit limit, const Limits& limits, const protocol::Exec& exec) {
  const auto say = [](const std::string& what, const char* flag) {
    return cat("the command hit the ", what, "; ", flag, " raises it");
  };
  switch (limit) {
    case Limit::pids: return say(cat("limit of ", limits.pids, " processes and threads"), "--pids");
    case Limit::memory: return say("memory limit of " + format_size(limits.memory), "--memory");
    case Limit::disk: return say("disk limit of " + format_size(limits.disk), "--disk");
    case Limit::output:
      return say("output limit of " + format_size(limits.kill_after_output.value_or(Bytes())),
                 "--kill-after-output");
    case Limit::timeout: break;
  }
  if (exec.timeout < limits.timeout) {
    return cat("the command hit the timeout of ", format_duration(exec.timeout),
               " that was asked for it; --timeout allows up to ", format_duration(limits.timeout));
  }
  return say("timeout of " + format_duration(exec.timeout), "--timeout");
}

std::vector<std::string> exit_warnings(const protocol::Exit& exit, const protocol::Exec& exec) {
  std::vector<std::string> warnings;
  if (exit.leftovers > 0) {
    warnings.push_back(cat("the command left ", exit.leftovers,
                           exit.leftovers == 1 ? " process, which was" : " processes, which were",
                           " killed when it ended; ",
                           exec.is_lasting
                               ? "keep a server in the foreground"
                               : "'cordon start --in ID' keeps one running in a warm sandbox"));
  }
  if (exit.oom_nearby) {
    warnings.emplace_back(
        "a process of this sandbox was killed for memory while the command ran, and may have been "
        "one of its own; --memory raises the limit");
  }
  return warnings;
}

Reason classify(protocol::ExecFailed failure, const protocol::Exec& exec,
                const policy::Plan& plan) {
  using Step = protocol::ExecFailed::Step;
  // The number is Linux's. Of those that a start can give, macOS has others for these.
  const std::map<int, int> own{{11, EAGAIN}, {36, ENAMETOOLONG}, {40, ELOOP}};
  if (const auto found = own.find(failure.error); found != own.end()) failure.error = found->second;
  const std::string error = os::error_text(failure.error);
  const std::string program = quote(exec.argv.at(0));
  if (failure.step == Step::confine)
    return {Code::not_enforced, cat(protocol::uncovered_text, ", so it has been closed"),
            "open a new one"};
  if (failure.step == Step::user)
    return {Code::invalid_request,
            cat("user: ", quote(exec.user),
                failure.error == ENOENT ? " is not in the sandbox's /etc/passwd"
                                        : " cannot be taken on: " + error),
            "name a user that it has, or add one first"};
  if (failure.step == Step::workdir) {
    const bool not_copied =
        failure.error == ENOENT && plan.mode() == Mode::scratch && !exec.workdir.starts_with('/');
    return {Code::invalid_request,
            cat("workdir: ", quote(exec.workdir.empty() ? "." : exec.workdir),
                failure.error == EXDEV ? " leads out of the workspace"
                : not_copied ? " is not in the scratch copy, which lacks what git ignores and what "
                               "was made later"
                             : " cannot be entered: " + error),
            "name a folder that the sandbox has, and that its user can enter"};
  }
  if (failure.error == E2BIG) {
    return {Code::invalid_request, "argv: the arguments and variables are too long for the kernel",
            "pass them in a file, or on stdin"};
  }
  if (failure.step != Step::execute || failure.error == ENOMEM || failure.error == EAGAIN) {
    return {Code::start_failed, cat("cannot start ", program, ": ", error),
            "check the pids and memory limits"};
  }
  if (failure.error == ENOENT || failure.error == ENOTDIR) {
    if (plan.mode() == Mode::danger_full_access) {
      return {Code::command_not_found, cat(program, " was not found"), "check its name and PATH"};
    }
    return {Code::command_not_found,
            cat(program, ", or its interpreter, was not found in the sandbox"),
            exec.argv[0].starts_with('.') ? "check its name, and that its #! line names a program "
                                            "in the sandbox and does not end in CRLF"
                                          : "check its name; a tool from outside /usr needs "
                                            "--toolchain or an --image that has it"};
  }
  return {Code::command_not_executable, cat(program, " cannot be executed: ", error),
          "give it the execute bit and, if it is a script, a #! line"};
}

StallClock::StallClock(milliseconds timeout)
    : slice_(std::clamp<milliseconds>(timeout / 10, 20ms, 1s)) {}

// A command that writes without end is always held back a little. A reader that takes 5 MB a
// second is not to blame for that.
void StallClock::delivered(std::size_t bytes) {
  lap(1ms + std::chrono::microseconds(bytes / 5));
}

void StallClock::lap(os::Clock::duration allowed) {
  const auto now = os::Clock::now();
  total_ += std::max(now - mark_, allowed) - allowed;
  mark_ = now;
}

milliseconds StallClock::total() const {
  return std::chrono::duration_cast<milliseconds>(total_);
}

milliseconds time_lost(const protocol::Exit& exit, milliseconds stalled, bool input_was_ready) {
  const milliseconds held =
      std::max(exit.output_blocked, input_was_ready ? exit.input_awaited : 0ms);
  return std::max(0ms, std::min({held, stalled, exit.duration}));
}

std::string find_interference(const Result& result, const protocol::Exit& exit, milliseconds lost,
                              milliseconds timeout) {
  if (result.succeeded() || std::holds_alternative<Cancelled>(result.ending)) return {};
  if (std::holds_alternative<TimedOut>(result.ending)) {
    if (exit.cause != protocol::Exit::Cause::deadline)
      return "the command ended in time, but its output was not read; read it, or send it to a "
             "file";
    if (lost >= std::min(timeout / 4, std::max<milliseconds>(1s, timeout / 20))) {
      return cat("the command was held up for ", format_duration(lost),
                 " while Cordon was stopped or its output was not read; run it again without a "
                 "pause, or send its output to a file");
    }
  }
  if (disk_was_full(result, exit)) {
    return "the engine's disk filled up before the copy reached --disk; free space where the "
           "engine keeps its volumes";
  }
  return {};
}

}  // namespace cordon::sandbox
