// 'open' and 'close'.

#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

int open_main(const Arguments& arguments) {
  const auto stop = stop_on_signals();
  const Detached opened =
      background::open_untied(os::own_executable(), read_open_job(arguments, stop), stop);
  return announce(opened, arguments, [&] { value_or_throw(close_warm(opened.id)); });
}

int close_main(const Arguments& arguments) {
  const std::string id = read_id(arguments);
  const Cleanup cleanup =
      arguments.has("discard") ? background::close_and_discard(id) : value_or_throw(close_warm(id));
  if (arguments.has("json")) print_json({{"id", id}, {"cleanup", to_string(cleanup)}});
  const background::Losses losses = background::losses_of(id);
  for (const std::string& warning : losses.warnings) log::warn(warning);
  if (background::has_kept_changes(id)) log::info("its changes are kept: cordon apply " + id);
  return std::max(cleanup_status(cleanup), losses.lacks_files ? 1 : 0);
}

}  // namespace

background::Job read_open_job(const Arguments& arguments, const std::stop_token& stop) {
  arguments.operands(0);
  const bool is_for_project =
      arguments.has("profile") || arguments.has("build") || arguments.has("from");
  for (const OptionGroup& group : {profile_options(), config_options(), dependency_options()}) {
    for (const Option& option : group.options) {
      if (arguments.has(option.name) && !is_for_project)
        usage_error(cat("--", option.name, ": it needs --profile or --build"));
    }
  }
  const auto read_own = [&] {
    const Policy policy = read_policy(arguments);
    return is_for_project ? read_plan(policy, arguments, stop) : environment::Plan{policy};
  };
  background::Job job = read_job(arguments, read_own, stop);
  job.idle_timeout = arguments.duration("idle-timeout").value_or(WarmOptions().idle_timeout);
  return job;
}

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
              "  cordon open --from \"$id\" --name other\n"
              "  cordon close \"$id\"",
          .groups = with_policy_options(
              {{"Options",
                {{"json", "", "print the id as JSON"},
                 name_option,
                 from_option,
                 {"idle-timeout", "DURATION",
                  "close it after this long without a command (default: 30m)"}}},
               profile_options(),
               config_options(),
               dependency_options()}),
          .run = open_main};
}

Subcommand close_subcommand() {
  return {.name = "close",
          .summary = "close a warm sandbox",
          .usage = "[--discard] [--json] ID",
          .description =
              "Cancels its commands and removes its container. What changed in a scratch copy is\n"
              "kept for 'cordon diff' and 'cordon apply'. Exits with 1 if the container was not\n"
              "seen to go, or if not all of the changes could be kept.",
          .groups = {{"Options",
                      {{"discard", "",
                        "drop its changes and checkpoints, also if it has closed already"},
                       json_option}}},
          .run = close_main,
          .executes = false};
}

}  // namespace cordon::cli
