#include <csignal>

#include "base/model/names.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "cordon/request.hpp"
#include "cordon/result.hpp"

namespace cordon {

Request shell(std::string script) {
  // Without "--", a script that starts with a dash would be read as an option.
  return {.argv = {"/bin/sh", "-c", "--", std::move(script)}};
}

bool Result::succeeded() const {
  const auto* exited = std::get_if<Exited>(&ending);
  return exited != nullptr && exited->code == 0;
}

std::string_view outcome_name(const Ending& ending) {
  static constexpr std::array<std::string_view, std::variant_size_v<Ending>> names{
      "not_started",  "exited",        "signaled",  "timed_out",
      "output_limit", "out_of_memory", "cancelled", "lost"};
  return names.at(ending.index());
}

int exit_status(const Ending& ending) {
  return std::visit(Overloaded{
                        [](const Exited& exited) { return exited.code; },
                        [](const Signaled& signaled) { return 128 + signaled.signal; },
                        [](const TimedOut&) { return 124; },
                        [](const OutputLimit&) { return 124; },
                        [](const OutOfMemory&) { return 137; },
                        [](const Cancelled& cancelled) {
                          return 128 + (cancelled.output_closed ? SIGPIPE : SIGINT);
                        },
                        [](const NotStarted& refused) {
                          if (refused.reason.code == Code::command_not_found) return 127;
                          return refused.reason.code == Code::command_not_executable ? 126 : 125;
                        },
                        [](const Lost&) { return 125; },
                    },
                    ending);
}

std::string describe(const Ending& ending) {
  return std::visit(
      Overloaded{
          [](const Exited& exited) { return cat("exited with ", exited.code); },
          [](const Signaled& signaled) {
            return cat("was killed by ", signal_name(signaled.signal));
          },
          [](const TimedOut&) { return cat("timed out"); },
          [](const OutputLimit& limit) { return cat("was stopped: ", limit.detail); },
          [](const OutOfMemory&) { return cat("ran out of memory"); },
          [](const Cancelled& cancelled) {
            if (cancelled.output_closed) return cat("was cancelled: its output was closed");
            return cat(cancelled.started ? "was cancelled" : "was cancelled before it started");
          },
          [](const NotStarted& refused) {
            return cat("was not started: ", refused.reason.message);
          },
          [](const Lost& lost) { return cat("was lost: ", lost.detail); },
      },
      ending);
}

Reason reason_of(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->reason();
  if (dynamic_cast<const Interrupted*>(&error) != nullptr) {
    return {Code::start_failed, error.what(), "try again"};
  }
  return {Code::start_failed, error.what(), "run 'cordon doctor' to find the cause"};
}

Ending ending_of(const std::exception& error) {
  if (dynamic_cast<const Interrupted*>(&error) != nullptr) return Cancelled{};
  return NotStarted{reason_of(error)};
}

}  // namespace cordon
