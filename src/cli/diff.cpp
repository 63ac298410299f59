#include "background/client.hpp"
#include "base/host/log.hpp"
#include "changes/report.hpp"
#include "cli/background.hpp"
#include "cli/changes.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

/// In colour, and with each control character but the tab written as an escape.
std::string for_terminal(std::string_view patch) {
  std::string text;
  bool is_in_hunk = false;
  for (std::string_view line : split(patch, '\n')) {
    is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff "));
    const Colour colour = !is_in_hunk      ? Colour::yellow
                          : line[0] == '@' ? Colour::cyan
                          : line[0] == '+' ? Colour::green
                                           : Colour::red;
    const bool is_context = is_in_hunk && (line[0] == ' ' || line[0] == '\\');
    std::string shown;
    for (auto tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t')) {
      shown += printable(line.substr(0, tab)) + '\t';
      line.remove_prefix(tab + 1);
    }
    shown += printable(line);
    text += (is_context ? shown : coloured(colour, shown)) + '\n';
  }
  return text;
}

int diff_main(const Arguments& arguments) {
  using Patch = DiffOptions::Patch;
  const bool is_for_eyes = ::isatty(STDOUT_FILENO) != 0 && !arguments.has("json");
  const DiffOptions options{.patch = arguments.has("stat") ? Patch::none
                                     : is_for_eyes         ? Patch::without_binary_data
                                                           : Patch::whole,
                            .paths = read_paths(arguments)};
  const bool streams = !is_for_eyes && !arguments.has("json");
  const Diff diff = changes::diff(
      background::access_to(read_id(arguments, SIZE_MAX)), options, stop_on_signals(),
      streams ? [](std::string_view bytes) { print(bytes); } : host::OutputFile::Sink());
  if (arguments.has("json")) {
    print_line(document::serialize(changes::to_value(diff)));
    return 0;
  }
  print(arguments.has("stat") ? stat_of(diff) : for_terminal(diff.patch));
  for (const std::string& warning : diff.warnings) log::warn(warning);
  return 0;
}

}  // namespace

Subcommand diff_subcommand() {
  return {
      .name = "diff",
      .summary = "show what changed in a scratch copy",
      .usage = "[options] ID [PATH...]",
      .description =
          "Prints a patch that 'git apply' takes, against the copy as it was sent. New files\n"
          "that git ignores are left out. ID is a warm sandbox, or one whose changes were\n"
          "kept when it closed.",
      .groups = {{"Options", {{"stat", "", "list the files, and count their lines"}, json_option}}},
      .takes_command = true,
      .run = diff_main,
      .executes = false};
}

}  // namespace cordon::cli
