#include "verify/words.hpp"

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "verify/excerpt.hpp"

namespace cordon::verification {

std::string short_duration(std::chrono::milliseconds duration) {
  const auto tenths = (duration.count() + 50) / 100;
  return tenths < 600 ? cat(tenths / 10, '.', tenths % 10, " s")
                      : cat(tenths / 600, " min ", tenths % 600 / 10, " s");
}

std::string versions_of(const std::vector<ToolReport>& tools) {
  return join(mapped(tools, [](const ToolReport& one) { return cat(one.name, ' ', one.version); }),
              ", ");
}

std::string tally(const Tests& tests) {
  return cat(tests.failed, " of ", counted(tests.total - tests.skipped, "test"), " failed",
             tests.skipped > 0 ? cat(", ", tests.skipped, " skipped") : "");
}

std::vector<const TestFailure*> worth_showing(const Tests& tests) {
  std::vector<const TestFailure*> shown;
  for (const TestFailure& failure : tests.failures) {
    const auto is_a_part = [&](const TestFailure& other) {
      return other.test.name.starts_with(failure.test.name + '/') ||
             other.test.name.starts_with(failure.test.name + " > ");
    };
    if (!failure.test.message.empty() || none_of(tests.failures, is_a_part))
      shown.push_back(&failure);
  }
  return shown;
}

std::string place_of(const TestFailure& failure) {
  return failure.file.empty() ? "" : cat(failure.file, ':', failure.line);
}

std::string gist_of(std::string_view message) {
  constexpr std::size_t most_lines = 12;
  std::vector<std::string> lines;
  for (const auto line : split(message, '\n')) {
    if (trim(line).empty() || trim(line).starts_with("at ")) continue;
    if (lines.size() == most_lines || line.starts_with("goroutine ")) break;
    lines.push_back(line.size() > 240 ? valid_utf8(line.substr(0, 240)) + " ..." : cat(line));
  }
  return join(lines, "\n");
}

std::string short_detail(const Verdict& verdict) {
  const bool are_told = verdict.tests && !verdict.tests->failures.empty() &&
                        all_of(worth_showing(*verdict.tests),
                               [](const auto* one) { return !one->test.message.empty(); });
  if (!are_told) return verdict.detail;
  // What the sandbox lacks has been ruled out by then.
  const std::string_view start = without_excerpt(verdict.detail);
  return cat(start.substr(
      0, verdict.status == Verdict::Status::fail ? start.find(" Note that ") : start.size()));
}

std::string full_name(const TestCase& test) {
  return test.suite.empty() || test.suite == test.name ? test.name
                                                       : cat(test.suite, ": ", test.name);
}

}  // namespace cordon::verification
