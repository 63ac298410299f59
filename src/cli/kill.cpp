#include "base/model/refusal.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/subcommand.hpp"
#include "cordon/json.hpp"

namespace cordon::cli {
namespace {

int kill_main(const Arguments& arguments) {
  const Result result = value_or_throw(kill_detached(read_id(arguments)));
  if (arguments.has("json")) print_line(to_json(result));
  return cleanup_status(result.sandbox.cleanup);
}

}  // namespace

Subcommand kill_subcommand() {
  return {
      .name = "kill",
      .summary = "end a started command",
      .usage = "[--json] ID",
      .description =
          "Ends its processes, and returns when they and its own container are gone. Exits with\n1 "
          "if that was not seen.",
      .groups = {{"Options", {json_option}}},
      .run = kill_main,
      .executes = false};
}

}  // namespace cordon::cli
