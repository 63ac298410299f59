#include "api/documents.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/text/units.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "cordon/checkpoints.hpp"

namespace cordon::cli {
namespace {

int print_checkpoints(const std::string& id, const Arguments& arguments) {
  const std::vector<CheckpointEntry> all = value_or_throw(list_checkpoints(id));
  if (arguments.has("json")) {
    print_json({{"id", id}, {"checkpoints", mapped(all, value_of_checkpoint)}});
    return 0;
  }
  std::vector<std::vector<std::string>> rows{{"NAME", "MADE"}};
  for (const CheckpointEntry& one : all) rows.push_back({one.name, in_utc(one.made)});
  print(table(rows));
  return 0;
}

int checkpoint_main(const Arguments& arguments) {
  const std::string id = read_id(arguments, 2);
  const bool restores = arguments.has("restore");
  const bool removes = arguments.has("remove");
  if (restores && removes) usage_error("give only one of --restore and --remove");
  if (arguments.operands(2).size() == 1) {
    if (restores || removes) usage_error("the checkpoint's NAME is needed");
    return print_checkpoints(id, arguments);
  }
  const std::string& name = arguments.operands(2)[1];
  const CheckpointEntry done =
      value_or_throw(removes    ? remove_checkpoint(id, name)
                     : restores ? restore_checkpoint(id, name, stop_on_signals())
                                : make_checkpoint(id, name, stop_on_signals()));
  if (arguments.has("json")) {
    print_json({{"id", id}, {"checkpoint", value_of_checkpoint(done)}});
    return 0;
  }
  for (const std::string& warning : done.warnings) log::warn(warning);
  log::info(cat(removes    ? "removed "
                : restores ? "restored "
                           : "saved ",
                quote(name),
                restores ? "; what it had until now is the checkpoint 'before-restore'" : ""));
  return 0;
}

}  // namespace

Subcommand checkpoint_subcommand() {
  return {
      .name = "checkpoint",
      .summary = "save all files of a warm sandbox, or go back to them",
      .usage = "[--restore | --remove] [--json] ID [NAME]",
      .description =
          "A checkpoint has the scratch copy with its ignored files and .git, /tmp, $HOME and,\n"
          "under --root, the root folder. It has no process. Without a NAME, it lists them.\n\n"
          "  cordon checkpoint \"$id\" green\n"
          "  cordon checkpoint \"$id\" green --restore\n"
          "  cordon open --from \"$id@green\"",
      .groups = {{"Options",
                  {{"restore", "", "end its processes, and go back to NAME"},
                   {"remove", "", "delete NAME"},
                   json_option}}},
      .run = checkpoint_main,
      .executes = false};
}

}  // namespace cordon::cli
