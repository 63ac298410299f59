#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "model/refusal.hpp"
#include "os/proc.hpp"

namespace cordon::cli {
namespace {

int open_main(const Arguments& arguments) {
  arguments.operands(0);
  const Policy policy = read_policy(arguments);
  WarmOptions options{.executable = os::own_executable()};
  options.idle_timeout = arguments.duration("idle-timeout").value_or(options.idle_timeout);
  options.lasting_timeout = read_lasting_timeout(arguments);
  const Detached opened = value_or_throw(open_warm(policy, options, stop_on_signals()));
  return announce(opened, arguments, [&] { value_or_throw(close_warm(opened.id)); });
}

}  // namespace

Subcommand open_subcommand() {
  return {.name = "open",
          .summary = "keep a warm sandbox for many commands, and print its id",
          .usage = "[options]",
          .description =
              "Opens a sandbox whose policy is then fixed. Files in /tmp and in a scratch\n"
              "workspace last between commands. Processes do only with 'start --in'.\n\n"
              "  id=$(cordon open --mode scratch)\n"
              "  cordon run --in \"$id\" -- make\n"
              "  cordon close \"$id\"",
          .groups = with_policy_options(
              {{"Options",
                {{"json", "", "print the id as JSON"},
                 {"idle-timeout", "DURATION",
                  "close it after this long without a command (default: 30m)"}}}}),
          .run = open_main};
}

}  // namespace cordon::cli
