#include "base/document/documents.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/text/units.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

int wait_main(const Arguments& arguments) {
  const std::string id = read_id(arguments);
  const auto time = arguments.duration("timeout").value_or(std::chrono::milliseconds::max());
  const std::stop_token stop = stop_on_signals();
  const auto result = value_or_throw(wait_detached_for(id, time, stop));
  if (result) return conclude(*result, arguments.has("json"));
  if (stop.stop_requested()) return interrupted_status(130);
  if (arguments.has("json")) {
    print_json({{"id", id}, {"state", "running"}});
  } else {
    log::error(cat(id, " is still running after ", format_duration(time)));
  }
  return 124;
}

}  // namespace

Subcommand wait_subcommand() {
  return {.name = "wait",
          .summary = "wait for a started command, and exit as 'run' would have",
          .usage = "[options] ID",
          .description =
              "Works long after the end, until 'gc' removes the journal. Interrupting it "
              "leaves\nthe command running.",
          .groups = {{"Options",
                      {json_option,
                       {"timeout", "DURATION",
                        "give up after this long, with 124; the command goes on"}}}},
          .run = wait_main,
          .executes = false};
}

}  // namespace cordon::cli
