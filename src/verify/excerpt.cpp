#include "verify/excerpt.hpp"

#include <span>

#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::verification {
namespace {

using Lines = std::span<const std::string_view>;

constexpr std::size_t longest_line = 400;

/// The rows of Istanbul, c8, node --test and coverage.py.
bool is_coverage_row(std::string_view line) {
  const auto words = split(trim(line), ' ');
  const auto is_figure = [](std::string_view word) {
    return word.find_first_not_of("0123456789.%") == std::string_view::npos;
  };
  const auto figures = std::count_if(words.begin(), words.end(), is_figure);
  const auto bars = std::count(line.begin(), line.end(), '|');
  return (bars >= 4 && (figures >= 3 || contains_any(line, {"--|--", "% "}))) ||
         (figures >= 3 && words.size() > 3 && !is_figure(words[0]) && is_figure(words[1]) &&
          is_figure(words[2]) && contains(line, "%"));
}

/// With -v, Go has two lines for each test that passes without a word.
void drop_quiet_go_tests(std::vector<std::string_view>& lines) {
  std::vector<std::string_view> kept;
  for (const std::string_view line : lines) {
    const bool is_status = line.starts_with("=== RUN ") || trim(line).starts_with("--- PASS: ");
    if (is_status && !kept.empty() && kept.back().starts_with("=== RUN ")) kept.pop_back();
    if (!is_status || line.starts_with("===")) kept.push_back(line);
  }
  if (!kept.empty()) lines = std::move(kept);
}

/// How sure it is that a failure's own report starts here: 0 for not at all.
int weight_of(std::string_view line) {
  line = trim(line);
  if (contains_any(line, {"= FAILURES =", "= ERRORS =", "failing tests:", "Failed Tests",
                          "Failed Suites"}) ||
      (line.ends_with(" failing") && line.size() < 16) || line == "failures:")
    return 3;
  for (const char* start : {"not ok ", "FAIL", "--- FAIL", "ERROR:", "● ", "✖ ", "error[",
                            "[  FAILED  ]", "[ERROR]", "Traceback (most", "panic:"}) {
    if (line.starts_with(start) && !contains_any(line, {"# TODO", "Console"})) return 2;
  }
  if (contains_any(line, {": error:", ": fatal error:", ": error TS", "***Failed", "***Exception",
                          " panicked at ", "undefined reference", "CMake Error", ":FAIL", " FAIL ",
                          ": Failure"}))
    return 2;
  return contains_any(line, {"Error:", "error:", "Exception", "Assertion", "FAILED"}) ? 1 : 0;
}

std::string shown(Lines lines) {
  std::string text;
  for (const std::string_view line : lines) {
    const bool is_long = line.size() > longest_line;
    text += is_long ? cat(valid_utf8(line.substr(0, longest_line / 4)), " ... ",
                          last_characters(line, longest_line * 3 / 4))
                    : valid_utf8(line);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string excerpt(const Captured& output, std::size_t end_lines) {
  const std::string text =
      without_colour(cat(output.head, output.dropped > 0 ? "\n" : "", output.tail));
  std::vector<std::string_view> all = split(text, '\n');
  if (all.empty()) return "It printed nothing.";
  if (all.size() > end_lines && !all_of(all, is_coverage_row)) std::erase_if(all, is_coverage_row);
  drop_quiet_go_tests(all);
  const Lines lines(all);
  std::size_t cause = lines.size();
  for (std::size_t i = 0, best = 0; i < lines.size() && best < 3; ++i) {
    const auto weight = static_cast<std::size_t>(weight_of(lines[i]));
    if (weight <= best) continue;
    best = weight;
    cause = i;
  }
  std::size_t from = cause - std::min<std::size_t>(cause, 2);
  // With -v, Go prints what a test says before it says that the test failed.
  if (cause < lines.size() && lines[cause].starts_with("--- FAIL")) {
    while (from > 0 && cause - from < end_lines && !lines[from].starts_with("=== RUN ")) --from;
  }
  const std::size_t cause_lines = end_lines * 3 / 2;
  const std::size_t end_from = lines.size() - std::min(lines.size(), end_lines);
  if (from + cause_lines >= end_from)
    return "Its output ends with:\n" + shown(lines.subspan(std::min(from, end_from)));
  return cat("The first sign of the failure:\n", shown(lines.subspan(from, cause_lines)),
             "[...] Its output ends with:\n", shown(lines.last(end_lines / 2)));
}

std::string_view without_excerpt(std::string_view text) {
  return trim(text.substr(0, std::min({text.find("Its output ends with:\n"),
                                       text.find("The first sign of the failure:\n"),
                                       text.find("It printed nothing.")})));
}

}  // namespace cordon::verification
