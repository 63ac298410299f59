#include <unistd.h>

#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cordon/json.hpp"
#include "cordon/sandbox.hpp"
#include "model/refusal.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

Io io_for(const Arguments& arguments) {
  Io io;
  if (arguments.has("interactive")) io.input = Descriptor{STDIN_FILENO};
  if (!arguments.has("json")) {
    io.out = Descriptor{STDOUT_FILENO};
    io.err = Descriptor{STDERR_FILENO};
  }
  return io;
}

Result run_once(const Arguments& arguments) {
  const Policy policy = read_policy(arguments);
  const Request request = read_request(arguments, workspace::find_workspace(policy.workspace));
  return cordon::run(policy, request, io_for(arguments), stop_on_signals());
}

Result run_in_warm_sandbox(const Arguments& arguments) {
  const Request request = read_warm_request(arguments);
  return run_in(arguments.text("in").value_or(""), request, io_for(arguments), stop_on_signals());
}

int run_main(const Arguments& arguments) {
  const auto file = claim_output(arguments, "result");
  Result result;
  try {
    result = arguments.has("in") ? run_in_warm_sandbox(arguments) : run_once(arguments);
  } catch (const Refusal& refusal) {
    result.ending = NotStarted{refusal.reason()};
  }
  const int status = conclude(result, arguments.has("json"));
  if (file) write_output(file, to_json(result) + '\n');
  return status;
}

}  // namespace

Subcommand run_subcommand() {
  OptionGroup command = command_options();
  command.options.push_back({"in", "ID", "run it in this warm sandbox; see 'cordon open'"});
  return {.name = "run",
          .summary = "run one command in a throwaway container",
          .usage = "[options] (-- ARGV... | -c STRING | --request FILE)",
          .description =
              "Runs a command with no network, no capabilities and a read-only view of the\n"
              "workspace, unless options allow more. Exits with the command's status, or 124\n"
              "(stopped at a limit), 125 (not started, or lost), 126 (not executable), 127 (not\n"
              "found), 130 (cancelled) or 137 (out of memory). A command can use those numbers\n"
              "too; --json and --result tell the cases apart.\n\n"
              "  cordon run -- ls -l\n"
              "  cordon run --mode scratch --timeout 5m -c 'make && make test'",
          .groups = with_policy_options({command, run_output_options()}),
          .takes_command = true,
          .run = run_main,
          .reports = {{"result", refused_result}}};
}

}  // namespace cordon::cli
