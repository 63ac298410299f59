#include "base/document/value.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cordon/json.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

int plan_main(const Arguments& arguments) {
  const Policy policy = read_policy(arguments);
  const Request request = read_request(arguments, workspace::find_workspace(policy.workspace));
  const Preview preview = value_or_throw(plan(policy, request, stop_on_signals()));
  if (arguments.has("json")) {
    print_line(to_json(preview));
    return 0;
  }
  for (const std::string& warning : preview.warnings) log::warn(warning);
  if (!preview.manifest.empty()) {
    print_line(document::serialize_yaml(document::parse(preview.manifest)));
    return 0;
  }
  print_line(join(mapped(preview.argv, shell_word), " \\\n  "));
  return 0;
}

}  // namespace

Subcommand plan_subcommand() {
  return {
      .name = "plan",
      .summary = "print the engine's command line for a run, and start no container",
      .usage = "[options] (-- ARGV... | -c STRING | --request FILE)",
      .description =
          "Takes the options of 'run' and prints what it would give to the engine. The\n"
          "command and its variables are not part of that: they travel over the container's\n"
          "stdin. With --json it also prints the resolved policy. For Kubernetes it prints the\n"
          "manifest of the Job.",
      .groups = with_policy_options({command_options(), run_output_options()}),
      .takes_command = true,
      .run = plan_main};
}

}  // namespace cordon::cli
