#include "cli/subcommand.hpp"

#include <array>
#include <utility>

#include "base/text/strings.hpp"

namespace cordon::cli {
namespace {

/// `label`, then `text` wrapped in a column that starts at `indent`.
std::string row(const std::string& label, std::string_view text, std::size_t indent) {
  constexpr std::size_t width = 80;
  std::string lines;
  std::string line = label;
  for (const auto word : split(text, ' ')) {
    const bool label_too_long = line == label && line.size() + 2 > indent;
    if (label_too_long || (line.size() > indent && line.size() + 1 + word.size() > width)) {
      lines += std::exchange(line, {}) + '\n';
    }
    line.resize(std::max(indent, line.size() + 1), ' ');
    line += word;
  }
  return cat(lines, line, '\n');
}

/// Each table is made only when it is looked at, since a warm command takes a millisecond.
constexpr std::array makers{
    run_subcommand,   plan_subcommand,  doctor_subcommand, verify_subcommand,     review_subcommand,
    check_subcommand, env_subcommand,   init_subcommand,   image_subcommand,      shell_subcommand,
    diff_subcommand,  apply_subcommand, update_subcommand, checkpoint_subcommand, cp_subcommand,
    start_subcommand, logs_subcommand,  wait_subcommand,   kill_subcommand,       ps_subcommand,
    gc_subcommand,    open_subcommand,  close_subcommand,  pool_subcommand,       mcp_subcommand,
    serve_subcommand, owner_subcommand, manual_subcommand};

Subcommand made_by(Subcommand (*make)()) {
  Subcommand subcommand = make();
  subcommand.groups.push_back({"General",
                               {{"verbose", "", "say what Cordon does, on stderr", 'v'},
                                {"help", "", "print the common options", 'h'},
                                {"help-all", "", "print every option"}}});
  return subcommand;
}

}  // namespace

std::vector<Subcommand> all_subcommands() {
  return mapped(makers, made_by);
}

std::optional<Subcommand> find_subcommand(std::string_view name) {
  for (const auto make : makers) {
    if (Subcommand subcommand = made_by(make); subcommand.name == name) return subcommand;
  }
  return std::nullopt;
}

std::string overview_help() {
  std::string text =
      "Cordon runs commands that nobody has vetted in a throwaway, hardened Podman or\n"
      "Docker container, and says truthfully what happened.\n\n"
      "Usage: cordon COMMAND [options]\n\nCommands:\n";
  for (const Subcommand& subcommand : all_subcommands()) {
    if (!subcommand.summary.empty())
      text += row(cat("  ", subcommand.name), subcommand.summary, 14);
  }
  return text +
         "\nTry 'cordon run -- echo hello'. 'cordon COMMAND --help' lists a command's\n"
         "options, and 'cordon --version' prints the version.\n";
}

std::string help_for(const Subcommand& subcommand, Options shown) {
  std::string text = cat("Usage: cordon ", subcommand.name, " ", subcommand.usage, "\n\n",
                         subcommand.description, "\n");
  for (const OptionGroup& group : subcommand.groups) {
    text += cat("\n", group.title, ":\n");
    for (const Option& option : group.options) {
      if (shown == Options::common && !group.common.empty() && !has_item(group.common, option.name))
        continue;
      const std::string label =
          cat(option.letter == '\0' ? "      " : cat("  -", option.letter, ", "), "--", option.name,
              option.value.empty() ? "" : " ", option.value);
      text += row(label, option.help, 30);
    }
  }
  return text;
}

}  // namespace cordon::cli
