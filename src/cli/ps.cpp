// 'ps' and 'gc'.

#include <array>
#include <ctime>

#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "cordon/changes.hpp"

namespace cordon::cli {
namespace {

std::string text_of(const std::map<std::string, std::string>& labels) {
  return join(mapped(labels, [](const auto& label) { return cat(label.first, '=', label.second); }),
              ",");
}

document::Value value_of(const std::map<std::string, std::string>& labels) {
  document::Value all = document::object();
  for (const auto& [key, value] : labels) all.add(key, value);
  return all;
}

int ps_main(const Arguments& arguments) {
  arguments.operands(0);
  std::vector<std::vector<std::string>> rows{
      {"ID", "NAME", "KIND", "STATE", "STARTED", "CHANGED", "WORKSPACE", "LABELS", "COMMAND"}};
  document::Value list = document::array();
  for (const BackgroundEntry& entry : value_or_throw(list_background())) {
    const bool is_run = entry.kind == BackgroundEntry::Kind::run;
    const std::string kind = is_run ? "run" : "sandbox";
    const auto* exited = entry.ending ? std::get_if<Exited>(&*entry.ending) : nullptr;
    const std::string state(entry.ending ? outcome_name(*entry.ending)
                            : is_run     ? "running"
                                         : "open");
    rows.push_back({entry.id, entry.name, entry.warm_id.empty() ? kind : "in " + entry.warm_id,
                    exited != nullptr ? cat(state, " ", exited->code) : state,
                    in_utc(entry.started),
                    entry.changed_files ? counted(*entry.changed_files, "file") : "",
                    entry.workspace, text_of(entry.labels), shell_words(entry.argv)});
    list.push(document::object(
        {{"id", entry.id},
         {"name", document::or_null(entry.name)},
         {"labels", value_of(entry.labels)},
         {"changed_files", entry.changed_files},
         {"checkpoints", entry.checkpoints},
         {"kind", kind},
         {"state", state},
         {"in", document::or_null(entry.warm_id)},
         {"exit_code", exited != nullptr ? document::Value(exited->code) : nullptr},
         {"started", in_utc(entry.started)},
         {"workspace", entry.workspace.native()},
         {"argv", entry.argv},
         {"mode", to_string(entry.sandbox.mode.value_or(Mode::read_only))},
         {"sandbox_id", document::or_null(entry.sandbox.id)}}));
  }
  document::Value kept = document::array();
  for (const KeptChanges& changes : value_or_throw(list_kept_changes())) {
    rows.push_back({changes.id, changes.name, "changes", "kept", "",
                    cat(counted(changes.files, "file"),
                        changes.refs > 0 ? " and " + counted(changes.refs, "ref") : ""),
                    changes.workspace, text_of(changes.labels), ""});
    kept.push(document::object({{"id", changes.id},
                                {"name", document::or_null(changes.name)},
                                {"labels", value_of(changes.labels)},
                                {"checkpoints", changes.checkpoints},
                                {"workspace", changes.workspace.native()},
                                {"files", changes.files},
                                {"refs", changes.refs}}));
  }
  if (arguments.has("json")) {
    print_json({{"runs", list}, {"kept", kept}});
  } else {
    print(table(rows));
  }
  return 0;
}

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

Subcommand ps_subcommand() {
  return {.name = "ps",
          .summary = "list started commands, warm sandboxes and kept changes",
          .usage = "[--json]",
          .description =
              "Lists this user's, the oldest first. A command that has ended stays until 'gc'.",
          .groups = {{"Options", {json_option}}},
          .run = ps_main,
          .executes = false};
}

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
