#include "verify/reports.hpp"

#include "document/value.hpp"
#include "host/files.hpp"
#include "sandbox/fetch.hpp"
#include "text/colour.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "text/utf8.hpp"

namespace cordon::verification {
namespace {

constexpr Bytes largest_report = 16_MiB;
constexpr Bytes most_report_bytes = 256_MiB;
constexpr std::uint32_t most_reports = 10'000;
constexpr std::size_t most_passed_cases = 50'000;
constexpr std::size_t most_failed_cases = 2'000;

std::string start_of(std::string_view text, std::size_t bytes) {
  std::string start = without_colour(trim(text).substr(0, bytes));
  start.resize(start.size() - unfinished_suffix(start));
  return start;
}

void add_case(Tests& tests, const document::Value& element, const std::string& suite) {
  const std::string& own_suite = element["@classname"].text();
  const double seconds = std::min(parse_decimal(element["@time"].text()).value_or(0), 1e9);
  TestCase test{.suite = start_of(own_suite.empty() ? suite : own_suite, 200),
                .name = start_of(element["@name"].text(), 300),
                .duration = std::chrono::milliseconds(static_cast<std::int64_t>(seconds * 1000))};
  const document::Value* problem =
      element.find(element.find("failure") != nullptr ? "failure" : "error");
  if (problem != nullptr) {
    test.outcome = TestCase::Outcome::failed;
    const std::string& headline = (*problem)["@message"].text();
    std::string body = (*problem)["#text"].text();
    // CTest and Meson keep the cause with the output.
    if (body.empty())
      body = last_characters(
          element["system-out"]["#text"].text() + element["system-err"]["#text"].text(), 1500);
    test.message = start_of(body.starts_with(headline) ? body : cat(headline, '\n', body), 2000);
  } else if (element.find("skipped") != nullptr ||
             is_one_of(element["@status"].text(), {"notrun", "disabled"})) {
    test.outcome = TestCase::Outcome::skipped;
    ++tests.skipped;
  }
  ++tests.total;
  if (problem != nullptr ? ++tests.failed <= most_failed_cases
                         : tests.cases.size() < most_passed_cases)
    tests.cases.push_back(std::move(test));
}

void add_suites(Tests& tests, const document::Value& parent, const std::string& suite) {
  for (const document::Member& child : parent.members()) {
    if (child.key == "testcase") add_case(tests, child.value, suite);
    if (is_one_of(child.key, {"testsuite", "testsuites"}))
      add_suites(tests, child.value, child.value["@name"].text());
  }
}

/// A copy keeps each file's time, so this one came with the workspace and no command wrote it.
bool is_stale(const std::filesystem::path& fetched, const std::filesystem::path& original) {
  std::error_code absent;
  return std::filesystem::last_write_time(original, absent) ==
         std::filesystem::last_write_time(fetched);
}

}  // namespace

void add_report(Tests& tests, std::string_view file_content) {
  const document::Value document = document::parse_xml(file_content);
  if (document.find("testsuites") == nullptr && document.find("testsuite") == nullptr)
    throw document::Invalid("it is not a JUnit report");
  add_suites(tests, document, "");
}

Reports read_reports(sandbox::Session& session, const std::vector<std::string>& patterns,
                     const std::stop_token& stop) {
  Reports reports;
  Tests tests;
  bool read_any = false;
  try {
    const host::TemporaryPath folder;
    std::filesystem::create_directories(folder.get());
    const auto fetched = sandbox::fetch(session, {patterns, most_report_bytes.count, most_reports},
                                        folder.get(), "", stop);
    reports.warnings = fetched.notes;
    for (const std::string& path : fetched.paths) {
      try {
        if (session.plan().mode() == Mode::scratch &&
            is_stale(folder.get() / path, session.plan().policy.workspace / path))
          throw document::Invalid("no command wrote it");
        const std::string content = host::read_file(folder.get() / path, largest_report.count);
        if (content.size() > largest_report.count)
          throw document::Invalid("it is larger than " + format_size(largest_report));
        add_report(tests, content);
        read_any = true;
      } catch (const document::Invalid& error) {
        if (reports.warnings.size() < 20)
          reports.warnings.push_back(cat(quote(path), " was left out: ", error.what()));
      }
    }
  } catch (const std::exception& error) {
    reports.warnings.push_back(cat("not all were read: ", error.what()));
  }
  if (read_any) reports.tests = std::move(tests);
  return reports;
}

}  // namespace cordon::verification
