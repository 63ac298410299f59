#include "base/document/documents.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

int gc_main(const Arguments& arguments) {
  arguments.operands(0);
  const Policy policy = read_policy(arguments);
  const auto age = arguments.duration("older-than").value_or(default_journal_age);
  const Collected collected = value_or_throw(collect_garbage(policy, age, stop_on_signals()));
  if (arguments.has("json")) {
    print_json({{"journals", collected.journals},
                {"containers", collected.containers},
                {"warnings", collected.warnings}});
    return 0;
  }
  for (const std::string& warning : collected.warnings) log::warn(warning);
  print_line(cat("removed ", counted(collected.journals.size(), "journal"), " and ",
                 counted(collected.containers.size(), "container")));
  return 0;
}

}  // namespace

Subcommand gc_subcommand() {
  return {
      .name = "gc",
      .summary = "remove old journals, and containers whose owner is dead",
      .usage = "[options]",
      .description = "Never touches a live run, another user's, or anything that is not Cordon's.",
      .groups = {{"Options",
                  {{"older-than", "DURATION",
                    "the age of the journals and kept changes to remove (default: 7d)"},
                   engine_option,
                   context_option,
                   namespace_option,
                   json_option}}},
      .run = gc_main,
      .executes = false};
}

}  // namespace cordon::cli
