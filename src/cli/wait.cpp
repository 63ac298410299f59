#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "model/refusal.hpp"

namespace cordon::cli {
namespace {

int wait_main(const Arguments& arguments) {
  const auto result = value_or_throw(wait_detached(read_id(arguments), stop_on_signals()));
  return result ? conclude(*result, arguments.has("json")) : interrupted_status(130);
}

}  // namespace

Subcommand wait_subcommand() {
  return {.name = "wait",
          .summary = "wait for a started command, and exit as 'run' would have",
          .usage = "[--json] ID",
          .description =
              "Works long after the end, until 'gc' removes the journal. Interrupting it "
              "leaves\nthe command running.",
          .groups = {{"Options", {json_option}}},
          .run = wait_main,
          .executes = false};
}

}  // namespace cordon::cli
