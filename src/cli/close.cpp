#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "base/document/documents.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

int close_main(const Arguments& arguments) {
  const std::string id = read_id(arguments);
  const bool discards = arguments.has("discard");
  const bool has_only_changes = discards && journal::is_id(id) &&
                                !host::status_of(journal::entries_folder() / id) &&
                                host::status_of(journal::changes_folder() / id);
  const Cleanup cleanup = has_only_changes ? Cleanup::confirmed : value_or_throw(close_warm(id));
  if (discards) value_or_throw(discard_changes(id));
  if (arguments.has("json")) print_json({{"id", id}, {"cleanup", to_string(cleanup)}});
  const background::Losses losses = background::losses_of(id);
  for (const std::string& warning : losses.warnings) log::warn(warning);
  if (background::has_kept_changes(id)) log::info("its changes are kept: cordon apply " + id);
  return std::max(cleanup_status(cleanup), losses.lacks_files ? 1 : 0);
}

}  // namespace

Subcommand close_subcommand() {
  return {.name = "close",
          .summary = "close a warm sandbox",
          .usage = "[--discard] [--json] ID",
          .description =
              "Cancels its commands and removes its container. What changed in a scratch copy is\n"
              "kept for 'cordon diff' and 'cordon apply'. Exits with 1 if the container was not\n"
              "seen to go, or if not all of the changes could be kept.",
          .groups = {{"Options",
                      {{"discard", "", "drop its changes, also if it has closed already"},
                       json_option}}},
          .run = close_main,
          .executes = false};
}

}  // namespace cordon::cli
