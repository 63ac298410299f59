#include <unistd.h>

#include "background/journal/entry.hpp"
#include "background/sources.hpp"
#include "base/os/proc.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "environment/fetch/fetch.hpp"
#include "mcp/server.hpp"
#include "policy/validate.hpp"

namespace cordon::cli {
namespace {

std::optional<background::Source> read_source(const Arguments& arguments) {
  if (const auto from = arguments.text("from"); !arguments.has("in"))
    return from ? std::optional(background::find_source(*from)) : std::nullopt;
  std::vector<OptionGroup> fixed = with_policy_options({{"", {name_option, from_option}}});
  refuse_fixed_options(arguments, fixed);
  return background::Source{
      background::access_to(arguments.text("in").value_or("")).store.folder().filename()};
}

int mcp_main(const Arguments& arguments) {
  arguments.operands(0);
  const std::optional<background::Source> source = read_source(arguments);
  mcp::ServerOptions options{
      source ? read_policy_of_fork(*source, arguments) : read_policy(arguments),
      read_config_source(arguments),
      read_dependency_options(arguments),
      arguments.has("max-output"),
      arguments.has("allow-apply"),
      os::own_executable(),
      read_lasting_timeout(arguments)};
  options.source = source;
  options.attaches = arguments.has("in");
  options.name = arguments.text("name").value_or(
      source && options.attaches ? journal::name_of(source->id) : "");
  if (arguments.has("name")) journal::require_free_name(options.name);
  const auto pool_size = arguments.count("pool");
  if (pool_size && (*pool_size == 0 || *pool_size > 64))
    usage_error("--pool: must be from 1 to 64");
  options.pool_size = pool_size.value_or(0);
  if (options.allow_apply && options.policy.mode != Mode::scratch)
    usage_error("--allow-apply: only --mode scratch has changes to apply");
  // The operator's mistakes are told to the operator, now, and not to a model later.
  policy::resolve(options.policy);
  environment::validate(options.dependencies);
  options.policy.workspace = workspace::find_workspace(options.policy.workspace);
  mcp::serve(options, STDIN_FILENO, STDOUT_FILENO, stop_on_signals());
  return interrupted_status(0);
}

}  // namespace

Subcommand mcp_subcommand() {
  return {.name = "mcp",
          .summary = "serve a sandbox and its verdicts to a coding agent, on stdio",
          .usage = "[options]",
          .description =
              "A Model Context Protocol server. These options fix the policy, and no call can\n"
              "widen it. It exits when its stdin closes.",
          .groups = with_policy_options(
              {{"Options",
                {{"in", "ID", "use this warm sandbox; one that has closed is resumed"},
                 name_option,
                 from_option,
                 {"allow-apply", "", "let the agent write its changes into the checkout"},
                 {"pool", "N", "keep this many containers ready for the agent's verifications"}}},
               config_options(),
               dependency_options()}),
          .run = mcp_main,
          .executes = false};
}

}  // namespace cordon::cli
