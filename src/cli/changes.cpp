// 'diff', 'apply' and 'cp'.

#include "cordon/changes.hpp"
#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "changes/access.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

/// The operands after the ID, relative to that sandbox's workspace. They start from the current
/// folder if that is in the workspace.
std::vector<std::string> read_paths(const Arguments& arguments) {
  const fs::path workspace =
      background::access_to(read_id(arguments, SIZE_MAX)).store.about().workspace;
  const auto& operands = arguments.operands(SIZE_MAX);
  std::vector<std::string> paths(operands.begin() + 1, operands.end());
  append(paths, arguments.command().value_or(std::vector<std::string>()));
  const fs::path here = host::real_path(".").value_or(workspace);
  const fs::path start = is_within(here.native(), workspace.native()) ? here : workspace;
  for (std::string& path : paths) {
    if (path.empty()) usage_error("a PATH is empty");
    path = (start / path).lexically_normal().lexically_relative(workspace);
  }
  return paths;
}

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
    log::error("conflict: " + changes::describe_conflict(applied, path));
  if (status != 0) {
    log::error(
        cat("nothing was applied; settle that in the copy after '",
            background::is_open(id) ? "cordon update " + id
                                    : cat("cordon update $(cordon open --from ", id, ")"),
            "', apply the other paths by name, or take it all as commits with --branch NAME"));
  } else if (applied.refs.empty()) {
    log::info(applied.written.empty()
                  ? "there was nothing to apply"
                  : cat("applied ", counted(applied.written.size(), "file"),
                        applied.merged.empty()
                            ? ""
                            : cat(", and merged ", applied.merged.size(), " of them")));
  }
  return status;
}

int update_main(const Arguments& arguments) {
  const Applied updated = value_or_throw(update_copy(read_id(arguments), stop_on_signals()));
  const int status = updated.conflicts.empty() ? 0 : 1;
  if (arguments.has("json")) {
    print_line(document::serialize(changes::to_value(updated)));
    return status;
  }
  for (const std::string& path : updated.written) print_line(printable(path));
  for (const std::string& warning : updated.warnings) log::warn(warning);
  for (const std::string& path : updated.conflicts)
    log::error(cat("conflict: ", changes::describe_conflict(updated, path),
                   has_item(updated.written, path) ? "; the copy has both sides, between marks"
                                                   : "; the copy keeps its own"));
  if (status == 0) log::info(cat("updated ", counted(updated.written.size(), "file")));
  return status;
}

/// The id and the path of "ID:PATH".
std::optional<std::pair<std::string, std::string>> in_a_sandbox(const std::string& word) {
  const auto colon = word.find(':');
  const std::string id = colon == std::string::npos ? "" : journal::find_id(word.substr(0, colon));
  if (!journal::is_id(id)) return std::nullopt;
  return std::pair(id, colon + 1 == word.size() ? "." : word.substr(colon + 1));
}

int cp_main(const Arguments& arguments) {
  std::vector<std::string> words = arguments.operands(2);
  append(words, arguments.command().value_or(std::vector<std::string>()));
  if (words.size() != 2 || words[0].empty() || words[1].empty())
    usage_error("a SRC and a DST are needed");
  const auto from = in_a_sandbox(words[0]);
  const auto into = in_a_sandbox(words[1]);
  Copied copied;
  if (from && words[1] == "-") {
    changes::read_out(
        background::access_to(from->first), from->second,
        [](std::string_view bytes) { print(bytes); }, stop_on_signals());
  } else if (into && words[0] == "-") {
    sandbox::feed(background::access_to(into->first).run,
                  {.kind = protocol::FileJob::Kind::write, .path = into->second},
                  Descriptor{STDIN_FILENO}, stop_on_signals());
  } else if (from && !into) {
    copied = value_or_throw(copy_from(from->first, from->second, words[1], stop_on_signals()));
  } else if (into && !from) {
    copied = value_or_throw(copy_into(into->first, words[0], into->second, stop_on_signals()));
  } else {
    usage_error("exactly one of SRC and DST is ID:PATH, with an id that 'cordon ps' lists");
  }
  for (const std::string& warning : copied.warnings) log::warn(warning);
  return 0;
}

}  // namespace

std::string stat_of(const Diff& diff, std::size_t most) {
  std::vector<std::vector<std::string>> rows;
  std::uint64_t added = 0;
  std::uint64_t deleted = 0;
  for (const FileChange& file : diff.files) {
    added += file.added_lines;
    deleted += file.deleted_lines;
    if (rows.size() == most) continue;
    rows.push_back(
        {cat("  ", to_string(file.kind)), file.path,
         file.is_binary ? "binary" : cat("+", file.added_lines, " -", file.deleted_lines)});
  }
  return cat(
      table(rows),
      rows.size() < diff.files.size() ? cat("  and ", diff.files.size() - most, " more\n") : "",
      counted(diff.files.size(), "file"), " changed, +", added, " -", deleted, '\n');
}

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

Subcommand apply_subcommand() {
  return {
      .name = "apply",
      .summary = "take the changes of a scratch copy into the checkout",
      .usage = "[--json] ID [PATH... | --branch NAME]",
      .description =
          "Writes all of them, or those of the named files and folders. A file that changed on\n"
          "the host too is merged. If both changed the same lines, it writes none and exits\n"
          "with 1. A change to .cordon.yml is applied only when that path is named.\n\n"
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

Subcommand update_subcommand() {
  return {.name = "update",
          .summary = "take the checkout's newer files into a scratch copy",
          .usage = "[--json] ID",
          .description =
              "Merges into the copy what has changed on the host since it was sent. Where both "
              "changed\n"
              "the same lines, the copy's file gets both sides between git's marks, and it exits "
              "with 1.",
          .groups = {{"Options", {json_option}}},
          .run = update_main,
          .executes = false};
}

Subcommand cp_subcommand() {
  return {.name = "cp",
          .summary = "copy files into a warm sandbox, or out of it",
          .usage = "(SRC ID:PATH | ID:PATH DST)",
          .description =
              "As 'cp -R'. PATH is absolute, or relative to the workspace. Only regular files and\n"
              "folders come out, and none goes where 'apply' would not write. Missing parent\n"
              "folders are made. For one file, SRC or DST may be -, for stdin or stdout.\n\n"
              "  cordon cp \"$id\":coverage /tmp/coverage",
          .takes_command = true,
          .run = cp_main,
          .executes = false};
}

}  // namespace cordon::cli
