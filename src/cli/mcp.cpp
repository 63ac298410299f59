#include <unistd.h>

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

int mcp_main(const Arguments& arguments) {
  arguments.operands(0);
  mcp::ServerOptions options{read_policy(arguments),
                             read_config_source(arguments),
                             read_dependency_options(arguments),
                             arguments.has("max-output"),
                             arguments.has("allow-apply"),
                             os::own_executable(),
                             read_lasting_timeout(arguments)};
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
                {{"allow-apply", "", "let the agent write its changes into the checkout"},
                 {"pool", "N", "keep this many containers ready for the agent's verifications"}}},
               config_options(),
               dependency_options()}),
          .run = mcp_main,
          .executes = false};
}

}  // namespace cordon::cli
