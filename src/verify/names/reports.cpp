#include "verify/names/reports.hpp"

#include <fcntl.h>

#include "base/document/value.hpp"
#include "base/host/files.hpp"

#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "sandbox/fetch.hpp"

namespace cordon::verification {
namespace {

constexpr Bytes most_report_bytes = 256_MiB;
constexpr std::uint32_t most_reports = 10'000;

/// `node --test` reports what a test that is marked as to do threw.
const document::Value* problem_of(const document::Value& element) {
  if (element["skipped"]["@type"].text() == "todo") return nullptr;
  return element.find(element.find("failure") != nullptr ? "failure" : "error");
}

void add_case(Cases& cases, Source source, const document::Value& element,
              const std::string& suite) {
  const std::string& own_suite = element["@classname"].text();
  const double seconds = std::min(parse_decimal(element["@time"].text()).value_or(0), 1e6);
  // As its filter and CTest spell it.
  const std::string name =
      cat(source == Source::googletest ? own_suite + '.' : "", element["@name"].text());
  Case test{.source = source,
            .suite = own_suite.empty() ? suite : own_suite,
            .name = name,
            .duration = std::chrono::milliseconds(static_cast<std::int64_t>(seconds * 1000))};
  if (source == Source::googletest) test.suite = {};
  std::string message;
  if (const document::Value* problem = problem_of(element)) {
    test.outcome = TestCase::Outcome::failed;
    const std::string& headline = (*problem)["@message"].text();
    std::string body = (*problem)["#text"].text();
    // CTest and Meson keep the cause with the output.
    if (body.empty())
      body = last_characters(
          element["system-out"]["#text"].text() + element["system-err"]["#text"].text(), 1500);
    message = contains(body, trim(headline)) ? body : cat(headline, '\n', body);
  } else if (element.find("skipped") != nullptr ||
             is_one_of(element["@status"].text(), {"notrun", "disabled"})) {
    test.outcome = TestCase::Outcome::skipped;
  }
  test.message = test.trace = message;
  cases.add(test);
}

void add_trx(Cases& cases, const document::Value& run) {
  for (const auto& [key, result] : run["Results"].members()) {
    const std::string& outcome = result["@outcome"].text();
    const document::Value& error = result["Output"]["ErrorInfo"];
    using enum TestCase::Outcome;
    if (key == "UnitTestResult")
      cases.add({Source::dotnet,
                 "",
                 result["@testName"].text(),
                 outcome == "Passed"        ? passed
                 : outcome == "NotExecuted" ? skipped
                                            : failed,
                 {},
                 error["Message"]["#text"].text(),
                 error["StackTrace"]["#text"].text()});
  }
}

void add_suites(Cases& cases, Source source, const document::Value& parent,
                const std::string& suite, SameName same_name) {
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
      add_case(cases, source, element, suite);
    if (is_one_of(key, {"testsuite", "testsuites"}))
      add_suites(cases, source, element, element["@name"].text(), same_name);
  }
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

void add_report(Cases& cases, std::string_view file_content, Source source, SameName same_name) {
  const document::Value document = document::parse_xml(file_content);
  const document::Value* run = document.find("TestRun");
  if (run == nullptr && document.find("testsuites") == nullptr &&
      document.find("testsuite") == nullptr)
    throw document::Invalid("it is not a JUnit report");
  cases.note_start(source);
  if (run != nullptr) return add_trx(cases, *run);
  add_suites(cases, source, document, "", same_name);
}

// A copy keeps each file's time, so there no clock of another machine's has to be believed.
bool ReportFiles::is_stale(const std::filesystem::path& fetched, const std::string& path) const {
  const policy::Plan& plan = session_.plan();
  const auto written = std::filesystem::last_write_time(fetched);
  std::error_code absent;
  return plan.mode() == Mode::scratch
             ? std::filesystem::last_write_time(plan.policy.workspace / path, absent) == written
             : written < began_;
}

Reports ReportFiles::read(const std::vector<std::string>& patterns, Source source,
                          SameName same_name) {
  Reports reports;
  try {
    const host::TemporaryPath folder;
    std::filesystem::create_directories(folder.get());
    const auto fetched = sandbox::fetch(session_, {patterns, most_report_bytes.count, most_reports},
                                        folder.get(), "", stop_);
    reports.warnings = fetched.notes;
    for (const std::string& path : fetched.paths) {
      const auto written = std::filesystem::last_write_time(folder.get() / path);
      if (std::exchange(read_[path], written) == written) continue;
      const bool is_new = !is_stale(folder.get() / path, path);
      try {
        if (!is_new) throw document::Invalid("no command wrote it");
        const std::string content = host::read_file(folder.get() / path, largest_report.count);
        if (content.size() > largest_report.count)
          throw document::Invalid("it is larger than " + format_size(largest_report));
        add_report(reports.cases, content, source, same_name);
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

  return reports;
}

}  // namespace cordon::verification
