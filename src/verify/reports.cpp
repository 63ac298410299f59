#include "verify/reports.hpp"

#include <fcntl.h>

#include "base/document/value.hpp"
#include "base/host/files.hpp"
#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "sandbox/fetch.hpp"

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

/// `node --test` reports what a test that is marked as to do threw.
const document::Value* problem_of(const document::Value& element) {
  if (element["skipped"]["@type"].text() == "todo") return nullptr;
  return element.find(element.find("failure") != nullptr ? "failure" : "error");
}

void add_case(Tests& tests, const document::Value& element, const std::string& suite) {
  const std::string& own_suite = element["@classname"].text();
  const double seconds = std::min(parse_decimal(element["@time"].text()).value_or(0), 1e9);
  TestCase test{.suite = start_of(own_suite.empty() ? suite : own_suite, 200),
                .name = start_of(element["@name"].text(), 300),
                .duration = std::chrono::milliseconds(static_cast<std::int64_t>(seconds * 1000))};
  const document::Value* problem = problem_of(element);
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

void add_suites(Tests& tests, const document::Value& parent, const std::string& suite,
                SameName same_name) {
  const auto name_of = [](const document::Value& element) {
    return std::pair(element["@classname"].text(), element["@name"].text());
  };
  std::set<std::pair<std::string, std::string>> passed;
  for (const auto& [key, element] : parent.members()) {
    if (same_name == SameName::is_a_retry && key == "testcase" && problem_of(element) == nullptr &&
        element.find("skipped") == nullptr)
      passed.insert(name_of(element));
  }
  for (const auto& [key, element] : parent.members()) {
    if (key == "testcase" && (problem_of(element) == nullptr || !passed.contains(name_of(element))))
      add_case(tests, element, suite);
    if (is_one_of(key, {"testsuite", "testsuites"}))
      add_suites(tests, element, element["@name"].text(), same_name);
  }
}

/// A copy keeps each file's time, so there no clock of another machine's has to be believed.
bool is_stale(const std::filesystem::path& fetched, const std::string& path,
              const policy::Plan& plan, std::filesystem::file_time_type began) {
  const auto written = std::filesystem::last_write_time(fetched);
  std::error_code absent;
  return plan.mode() == Mode::scratch
             ? std::filesystem::last_write_time(plan.policy.workspace / path, absent) == written
             : written < began;
}

bool seems_to_have_a_failure(const std::filesystem::path& file) {
  bool found = false;
  std::string window;
  const os::Fd content(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  os::read_pieces(content.get(), [&](std::string_view bytes) {
    window = cat(window.substr(window.size() - std::min<std::size_t>(window.size(), 10)), bytes);
    found = found || contains_any(window, {"<failure", "<error ", "<error>"});
  });
  return found;
}

}  // namespace

void add_report(Tests& tests, std::string_view file_content, SameName same_name) {
  const document::Value document = document::parse_xml(file_content);
  if (document.find("testsuites") == nullptr && document.find("testsuite") == nullptr)
    throw document::Invalid("it is not a JUnit report");
  add_suites(tests, document, "", same_name);
}

Reports read_reports(sandbox::Session& session, const std::vector<std::string>& patterns,
                     std::filesystem::file_time_type began, SameName same_name,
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
      const bool is_new = !is_stale(folder.get() / path, path, session.plan(), began);
      try {
        if (!is_new) throw document::Invalid("no command wrote it");
        const std::string content = host::read_file(folder.get() / path, largest_report.count);
        if (content.size() > largest_report.count)
          throw document::Invalid("it is larger than " + format_size(largest_report));
        add_report(tests, content, same_name);
        read_any = true;
      } catch (const document::Invalid& error) {
        if (is_new && !contains(error.what(), "not a JUnit") &&
            seems_to_have_a_failure(folder.get() / path))
          reports.unread_failure = path;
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
