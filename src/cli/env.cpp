#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "environment/resolve.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"

namespace cordon::cli {
namespace {

/// One row for each item of the JSON, so the two forms cannot differ.
std::string plan_text(const document::Value& plan) {
  std::vector<std::vector<std::string>> rows;
  for (const char* key : {"profile", "image", "base"}) {
    if (!plan[key].is_null()) rows.push_back({key, plan[key].text(), ""});
  }
  for (const auto& [name, value] : plan["env"].members())
    rows.push_back({"env", cat(name, "=", value.text()), ""});
  for (const auto& [key, label] : {std::pair("components", "component"),
                                   {"layers", "layer"},
                                   {"tools", "tool"},
                                   {"packages", "package"},
                                   {"installs", "install"},
                                   {"services", "service"},
                                   {"setup", "setup"},
                                   {"compile", "compile"},
                                   {"commands", "command"},
                                   {"left_out", "left out"}}) {
    for (const document::Value& item : plan[key].items()) {
      std::string text;
      for (const auto& [name, value] : item["env"].members())
        text += cat(name, "=", shell_word(value.text()), " ");
      for (const char* part : {"ecosystem", "name", "version", "image", "run", "what"})
        text += item[part].is_null() ? "" : item[part].text() + " ";
      for (const document::Value& range : item["ranges"].items())
        text += cat("and ", range.text(), " ");
      const std::string folder = item["folder"].text() + item["in"].text();
      rows.push_back(
          {label, cat(trim(text), is_one_of(folder, {"", "."}) ? "" : cat("  (in ", folder, ")")),
           cat(item["source"].text(), item["key"].text(), item["why"].is_null() ? "" : ": ",
               item["why"].text())});
    }
  }
  // One long command must not push every source off the screen.
  std::string text;
  for (const auto& row : rows) {
    const auto padded = [](const std::string& cell, std::size_t width) {
      return printable(cell) + std::string(width - std::min(width - 2, cell.size()), ' ');
    };
    text += cat(trim(padded(row[0], 11) + padded(row[1], 48) + printable(row[2])), '\n');
  }
  return text;
}

int env_main(const Arguments& arguments) {
  const auto& names = arguments.operands(1);
  const environment::Plan plan = project::refusing_mistakes([&] {
    Policy policy = project::sandboxed_policy(read_verify_policy(arguments), Mode::scratch);
    const ConfigSource source = read_config_source(arguments);
    if (!source.git_ref.empty()) policy.trusted_refs.push_back(source.git_ref);
    const auto config = arguments.has("auto")
                            ? std::nullopt
                            : project::load_config(policy, source, stop_on_signals());
    environment::Plan whole = environment::plan_project(
        policy, read_dependency_options(arguments), config,
        names.empty() || names[0] == "default" ? environment::Extent::default_profile
                                               : environment::Extent::all_profiles);
    if (whole.config.profiles.empty() && !config)
      throw environment::no_project_in(policy.workspace);
    if (whole.config.profiles.empty() && names.empty()) return whole;
    const auto cells =
        project::choose_cells(whole.config, names.empty() ? std::nullopt : std::optional(names[0]));
    if (cells.size() > 1)
      whole.warnings.push_back(cat("this is the first of ", cells.size(), " cells"));
    return environment::for_cell(std::move(whole), cells[0]);
  });
  if (arguments.has("json")) {
    print_line(document::serialize(to_value(plan)));
  } else {
    for (const std::string& warning : plan.warnings) log::warn(warning);
    print(plan_text(to_value(plan)));
  }
  return 0;
}

}  // namespace

Subcommand env_subcommand() {
  return {.name = "env",
          .summary = "show what 'verify' would set up and run, and why",
          .usage = "[options] [PROFILE | CELL]",
          .description =
              "Prints the project's components, tools, services and commands, each with the file\n"
              "that it comes from. It starts no container and runs no code of the repository.\n"
              "Without a .cordon.yml, this is the plan that 'cordon init' would write down.",
          .groups = with_policy_options({{"Options", {json_option, {"auto", "", "read no config"}}},
                                         config_options(),
                                         dependency_options()}),
          .run = env_main,
          .executes = false};
}

}  // namespace cordon::cli
