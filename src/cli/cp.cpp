#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cordon/changes.hpp"

namespace cordon::cli {
namespace {

/// The id and the path of "ID:PATH".
std::optional<std::pair<std::string, std::string>> in_a_sandbox(const std::string& word) {
  const auto colon = word.find(':');
  if (colon == std::string::npos || !journal::is_id(word.substr(0, colon))) return std::nullopt;
  return std::pair(word.substr(0, colon), colon + 1 == word.size() ? "." : word.substr(colon + 1));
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
