#include "background/client.hpp"
#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

int open_main(const Arguments& arguments) {
  arguments.operands(0);
  for (const OptionGroup& group : {profile_options(), config_options(), dependency_options()}) {
    for (const Option& option : group.options) {
      if (arguments.has(option.name) && !arguments.has("profile"))
        usage_error(cat("--", option.name, ": it needs --profile"));
    }
  }
  const Policy policy = read_policy(arguments);
  const auto stop = stop_on_signals();
  const background::Job job{
      .plan =
          arguments.has("profile") ? read_plan(policy, arguments, stop) : environment::Plan{policy},
      .idle_timeout = arguments.duration("idle-timeout").value_or(WarmOptions().idle_timeout),
      .lasting_timeout = read_lasting_timeout(arguments)};
  const Detached opened = background::open_untied(os::own_executable(), job, stop);
  return announce(opened, arguments, [&] { value_or_throw(close_warm(opened.id)); });
}

}  // namespace

Subcommand open_subcommand() {
  return {.name = "open",
          .summary = "keep a warm sandbox for many commands, and print its id",
          .usage = "[options]",
          .description =
              "Opens a sandbox whose policy is then fixed. Files in /tmp and in a scratch\n"
              "workspace last between commands. Processes do only with 'start --in'. With\n"
              "--profile it is what 'verify' has before its first command, and scratch.\n\n"
              "  id=$(cordon open --mode scratch)\n"
              "  cordon run --in \"$id\" -- make\n"
              "  cordon close \"$id\"",
          .groups = with_policy_options(
              {{"Options",
                {{"json", "", "print the id as JSON"},
                 {"idle-timeout", "DURATION",
                  "close it after this long without a command (default: 30m)"}}},
               profile_options(),
               config_options(),
               dependency_options()}),
          .run = open_main};
}

}  // namespace cordon::cli
