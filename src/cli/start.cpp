#include <unistd.h>

#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cordon/json.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

Detached start_as_asked(const Arguments& arguments) {
  DetachOptions options{.executable = os::own_executable()};
  options.max_journal = arguments.size("max-journal").value_or(options.max_journal);
  if (arguments.has("interactive")) options.input = Descriptor{STDIN_FILENO};
  if (arguments.has("result"))
    options.result_file = operator_path(arguments, "result", LastName::replaced);
  if (const auto id = arguments.text("in")) {
    const Request request = read_warm_request(arguments);
    return value_or_throw(start_in(*id, request, options, stop_on_signals()));
  }
  const Policy policy = read_policy(arguments, {.limits = {.timeout = detached_timeout}});
  const Request request = read_request(arguments, workspace::find_workspace(policy.workspace));
  return value_or_throw(start_detached(policy, request, options, stop_on_signals()));
}

int start_main(const Arguments& arguments) {
  const auto file = claim_output(arguments, "result");
  try {
    const Detached started = start_as_asked(arguments);
    return announce(started, arguments, [&] { value_or_throw(kill_detached(started.id)); });
  } catch (const Refusal& refusal) {
    write_output(file, refused_result(refusal.reason()));
    throw;
  }
}

}  // namespace

Subcommand start_subcommand() {
  OptionGroup command = command_options();
  command.options.push_back({"in", "ID", "run it in this warm sandbox, beside its other commands"});
  return {.name = "start",
          .summary = "start a command in the background, and print its id",
          .usage = "[options] (-- ARGV... | -c STRING | --request FILE)",
          .description =
              "As 'run', but it returns once the command has started, and the timeout is 24h\n"
              "unless one is set. The output goes to a journal: see 'logs', 'wait' and 'kill'.\n\n"
              "  cordon start --in \"$id\" -- npm run dev",
          .groups = with_policy_options(
              {command,
               {"Input and output",
                {{"interactive", "", "give the command this stdin", 'i'},
                 {"json", "", "print the id as JSON"},
                 {"result", "FILE", "write the result there as JSON, when the command ends"},
                 {"max-journal", "SIZE", "stop a run whose output outgrows this (default: 1G)"}}}}),
          .takes_command = true,
          .run = start_main,
          .reports = {{"result", refused_result}}};
}

}  // namespace cordon::cli
