#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "changes/report.hpp"
#include "cli/background.hpp"
#include "cli/changes.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

int apply_main(const Arguments& arguments) {
  const std::string id = read_id(arguments, SIZE_MAX);
  if (arguments.text("branch") == "") usage_error("--branch: the name is empty");
  const Applied applied =
      value_or_throw(apply_from(id,
                                {.paths = read_paths(arguments),
                                 .named_config = true,
                                 .branch = arguments.text("branch").value_or("")},
                                stop_on_signals()));
  const int status = applied.conflicts.empty() ? 0 : 1;
  if (arguments.has("json")) {
    print_line(document::serialize(changes::to_value(applied)));
    return status;
  }
  for (const std::string& path : applied.written) print_line(printable(path));
  for (const std::string& ref : applied.refs) print_line(printable(ref));
  for (const std::string& warning : applied.warnings) log::warn(warning);
  for (const std::string& path : applied.conflicts)
    log::error(cat("conflict: ", quote(path), " changed on the host too"));
  if (status != 0) {
    log::error(
        cat("nothing was applied; apply the other paths by name, and merge each of these in the "
            "workspace's root with 'cordon diff ",
            id, " PATH | patch -p1 --merge'"));
  } else if (applied.refs.empty()) {
    log::info(applied.written.empty() ? "there was nothing to apply"
                                      : cat("applied ", counted(applied.written.size(), "file")));
  }
  return status;
}

}  // namespace

Subcommand apply_subcommand() {
  return {.name = "apply",
          .summary = "take the changes of a scratch copy into the checkout",
          .usage = "[--json] ID [PATH... | --branch NAME]",
          .description =
              "Writes all of them, or those of the named files and folders. If one changed on the\n"
              "host too, it writes none and exits with 1. A change to .cordon.yml is applied only\n"
              "when that path is named.\n\n"
              "  cordon apply \"$id\"\n"
              "  cordon apply \"$id\" . .cordon.yml\n"
              "  cordon apply \"$id\" --branch fix",
          .groups = {{"Options",
                      {{"branch", "NAME",
                        "touch no file: make this branch of the copy's commits and of what was not "
                        "committed"},
                       json_option}}},
          .takes_command = true,
          .run = apply_main,
          .executes = false};
}

}  // namespace cordon::cli
