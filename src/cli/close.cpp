#include "background/client.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/subcommand.hpp"
#include "document/documents.hpp"
#include "host/log.hpp"
#include "model/refusal.hpp"

namespace cordon::cli {
namespace {

int close_main(const Arguments& arguments) {
  const std::string id = read_id(arguments);
  const Cleanup cleanup = value_or_throw(close_warm(id));
  if (arguments.has("json"))
    print_line(document::serialize(document::object(
        {{"schema", document::schema_version}, {"id", id}, {"cleanup", to_string(cleanup)}})));
  if (background::has_kept_changes(id)) log::info("its changes are kept: cordon apply " + id);
  return cleanup_status(cleanup);
}

}  // namespace

Subcommand close_subcommand() {
  return {.name = "close",
          .summary = "close a warm sandbox",
          .usage = "[--json] ID",
          .description =
              "Cancels its commands and removes its container. Exits with 1 if the container\nwas "
              "not seen to go.",
          .groups = {{"Options", {json_option}}},
          .run = close_main,
          .executes = false};
}

}  // namespace cordon::cli
