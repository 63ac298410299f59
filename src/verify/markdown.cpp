#include "verify/markdown.hpp"

#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

namespace cordon {
namespace {

using verification::code_block;
using verification::inline_code;
using verification::text_list;

/// Longer than any run of backticks in the text, so that the text cannot close it.
std::string fence_for(std::string_view text, std::size_t least) {
  std::size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  std::string fence(least, '`');
  return fence;
}

std::string command_list(const Verdict& verdict) {
  constexpr std::size_t most = 200;
  std::vector<std::string> lines;
  for (const auto& [kind, done] : verification::steps_of(verdict)) {
    const Result& result = done->result;
    if (done->prepares_packages && result.succeeded()) continue;
    const std::string outcome = result.succeeded() ? "passed"
                                : std::holds_alternative<Exited>(result.ending)
                                    ? cat("**", describe(result.ending), "**")
                                    : inline_code(describe(result.ending));
    lines.push_back(cat("- ", kind, kind.empty() ? "" : " ", inline_code(done->command),
                        done->folder.empty() ? "" : " in " + inline_code(done->folder), ": ",
                        outcome, " (", verification::short_duration(result.duration), ")\n"));
  }
  if (lines.size() > most) lines.erase(lines.begin(), lines.end() - most);
  for (std::size_t i = 0; i < std::min(most, verdict.not_reached.size()); ++i)
    lines.push_back(cat("- ", inline_code(verdict.not_reached[i]), ": not reached\n"));
  return lines.empty() ? "" : cat("### Commands\n\n", join(lines, ""), "\n");
}

std::string test_list(const Verdict& verdict) {
  constexpr std::size_t most = 20;
  if (!verdict.tests || verdict.tests->failed == 0) return "";
  std::string text = cat("### ", verification::tally(*verdict.tests), "\n\n");
  const auto failures = verification::worth_showing(*verdict.tests);
  for (const TestFailure* failure : std::span(failures).first(std::min(most, failures.size()))) {
    text += cat(
        inline_code(verification::full_name(failure->test)),
        failure->file.empty() ? "" : " at " + inline_code(verification::place_of(*failure)), "\n\n",
        failure->test.message.empty() ? ""
                                      : code_block(verification::gist_of(failure->test.message)));
    if (!failure->arguments.empty())
      text += cat("To run it again, add ", inline_code("-- " + shell_words(failure->arguments)),
                  " to `cordon verify`.\n\n");
  }
  return failures.size() > most ? cat(text, "And ", verdict.tests->failed - most, " more.\n\n")
                                : text;
}

std::string service_list(const std::vector<ServiceReport>& services) {
  std::string text;
  for (const ServiceReport& service : services)
    text += cat("- ", inline_code(service.name), ": ", to_string(service.status), '\n');
  return text.empty() ? "" : cat("### Services\n\n", text, '\n');
}

std::string body_of(const Verdict& verdict) {
  std::string text;
  if (!verdict.profile.empty()) text += cat("Profile ", inline_code(verdict.profile));
  if (!verdict.tools.empty())
    text += cat(", with ", inline_code(verification::versions_of(verdict.tools)));
  if (!verdict.profile.empty() && verdict.mode && verdict.network)
    text += cat(", mode ", to_string(*verdict.mode), ", network ", to_string(*verdict.network));
  if (!verdict.profile.empty()) text += ".\n\n";
  text += code_block(verification::short_detail(verdict));
  if (verdict.control)
    text += cat("### Control: ", to_string(verdict.control->status), "\n\n",
                code_block(verdict.control->detail));
  text += test_list(verdict);
  text += service_list(verdict.services) + command_list(verdict);
  if (verdict.changes) {
    text += text_list("Modified tests", verdict.changes->modified_tests);
    text += text_list("Deleted tests", verdict.changes->deleted_tests);
    text += text_list("Changed files that decide how tests run", verdict.changes->runner_files);
  }
  return text + text_list("Warnings", verdict.warnings);
}

}  // namespace

std::string verification::inline_code(std::string_view bytes) {
  const std::string text = printable(trim(bytes).substr(0, 300));
  const std::string fence = fence_for(text, 1);
  return cat(fence, " ", text, " ", fence);
}

std::string verification::code_block(std::string_view bytes) {
  const std::string plain = replace_all(without_colour(bytes), "\r\n", "\n");
  std::string text;
  for (const auto line : split(plain, '\n')) text += printable(line) + '\n';
  const std::string fence = fence_for(text, 3);
  return cat(fence, "text\n", text, fence, "\n\n");
}

std::string verification::text_list(std::string_view title, const std::vector<std::string>& items) {
  const std::vector<std::string> first(
      items.begin(), items.begin() + std::min<std::ptrdiff_t>(std::ssize(items), 100));
  return items.empty() ? "" : cat("### ", title, "\n\n", code_block(join(first, "\n")));
}

std::string to_markdown(const Verdict& verdict) {
  return cat("## Cordon: ", verification::status_text(verdict), "\n\n", body_of(verdict));
}

std::string to_markdown(const Verdicts& verdicts) {
  constexpr std::size_t most_bytes = 900U << 10U;  // GitHub drops a summary of more than 1 MiB.
  std::string text = cat("## Cordon: ", to_string(verdicts.status), "\n\n",
                         verification::tally(verdicts), ".\n\n");
  for (const Verdict& verdict : verdicts.runs) {
    const char* emphasis = verdict.status == Verdict::Status::pass ? "" : "**";
    if (!verdict.cell.empty())
      text += cat("- ", inline_code(verdict.cell), ": ", emphasis,
                  verification::status_text(verdict), emphasis, '\n');
  }
  text += '\n';
  for (const bool passed : {false, true}) {
    for (const Verdict& verdict : verdicts.runs) {
      if ((verdict.status == Verdict::Status::pass) != passed) continue;
      const std::string part =
          cat("## ", verdict.cell.empty() ? "" : inline_code(verdict.cell) + ": ",
              verification::status_text(verdict), "\n\n", body_of(verdict));
      if (text.size() + part.size() > most_bytes)
        return text + "The other cells' details do not fit here. The JSON report has them.\n";
      text += part;
    }
  }
  return text;
}

}  // namespace cordon
