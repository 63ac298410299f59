#include "cordon/verify.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "text/utf8.hpp"

namespace cordon {
namespace {

/// For content and attributes alike. XML cannot hold most control characters even as references.
std::string escaped(std::string_view bytes) {
  std::string text;
  for (std::size_t end = 0; end != std::string_view::npos; bytes = bytes.substr(end + 1)) {
    end = bytes.find('\n');
    for (const char c : printable(bytes.substr(0, end))) {
      text += c == '&'    ? "&amp;"
              : c == '<'  ? "&lt;"
              : c == '>'  ? "&gt;"
              : c == '"'  ? "&quot;"
              : c == '\t' ? "&#9;"
                          : std::string(1, c);
    }
    if (end != std::string_view::npos) text += "&#10;";
  }
  return text;
}

std::string seconds(std::chrono::milliseconds duration) {
  return format_decimal(static_cast<double>(duration.count()) / 1000, 3);
}

std::string stream(const char* tag, const Captured& captured) {
  const std::string gap =
      captured.dropped == 0 ? "" : cat("\n[", captured.dropped, " bytes dropped]\n");
  return cat("      <", tag, ">", escaped(captured.head + gap + captured.tail), "</", tag, ">\n");
}

/// A second suite, with each test of the profile's own reports.
std::string tests_suite(const std::string& suite, const Tests& tests) {
  std::string cases;
  for (const TestCase& test : tests.cases) {
    cases += cat("    <testcase classname=\"", escaped(test.suite), "\" name=\"",
                 escaped(test.name), "\" time=\"", seconds(test.duration), "\">");
    if (test.outcome == TestCase::Outcome::skipped) cases += "<skipped/>";
    if (test.outcome == TestCase::Outcome::failed)
      cases += cat("<failure message=\"", escaped(test.message.substr(0, test.message.find('\n'))),
                   "\">", escaped(test.message), "</failure>");
    cases += "</testcase>\n";
  }
  return cat("  <testsuite name=\"", suite, ".tests\" tests=\"", tests.total, "\" failures=\"",
             tests.failed, "\" errors=\"0\" skipped=\"", tests.skipped, "\">\n", cases,
             "  </testsuite>\n");
}

}  // namespace

std::string to_junit(const Verdict& verdict) {
  const bool failed = verdict.status == Verdict::Status::fail;
  const bool not_run = verdict.status == Verdict::Status::not_run;
  const std::string suite =
      escaped(verdict.profile.empty() ? "cordon" : "cordon." + verdict.profile);
  const std::string headline = verdict.detail.substr(0, verdict.detail.find('\n'));
  const char* tag = failed ? "failure" : "error";
  const std::string problem =
      cat("      <", tag, " type=\"", verdict.basis ? to_string(*verdict.basis) : "fail",
          "\" message=\"", escaped(headline), "\">", escaped(verdict.detail), "</", tag, ">\n");
  std::string cases;
  std::size_t count = 0;
  std::chrono::milliseconds total{};
  const auto add = [&](std::string_view name, std::chrono::milliseconds time,
                       const std::string& body) {
    cases += cat("    <testcase classname=\"", suite, "\" name=\"", escaped(name), "\" time=\"",
                 seconds(time), "\">\n", body, "    </testcase>\n");
    ++count;
    total += time;
  };
  // The problem goes with the last command that ran, unless that one passed.
  const auto& last_list = verdict.commands.empty() ? verdict.setup : verdict.commands;
  const bool is_told = !last_list.empty() && !last_list.back().result.succeeded();
  for (const auto* list : {&verdict.setup, &verdict.commands}) {
    for (const CommandResult& done : *list) {
      add(cat(list == &verdict.setup ? "setup: " : "", done.command), done.result.duration,
          cat(is_told && &done == &last_list.back() ? problem : "",
              stream("system-out", done.result.out), stream("system-err", done.result.err)));
    }
  }
  // A report with only passed and skipped cases would read as green.
  if ((failed || not_run) && !is_told) add("cordon verify", {}, problem);
  for (const std::string& command : verdict.not_reached) add(command, {}, "      <skipped/>\n");
  return cat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"",
             suite, "\" tests=\"", count, "\" failures=\"", int{failed}, "\" errors=\"",
             int{not_run}, "\" skipped=\"", verdict.not_reached.size(), "\" time=\"",
             seconds(total), "\">\n", cases, "  </testsuite>\n",
             verdict.tests ? tests_suite(suite, *verdict.tests) : "", "</testsuites>\n");
}

}  // namespace cordon
