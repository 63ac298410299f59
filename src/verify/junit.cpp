#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "verify/verdict.hpp"

namespace cordon {
namespace {

using document::object;
using document::Value;

/// XML cannot hold most control characters, even as references.
std::string xml_text(std::string_view bytes) {
  std::string text;
  for (std::size_t end = 0; end != std::string_view::npos; bytes = bytes.substr(end + 1)) {
    end = bytes.find('\n');
    text += printable(bytes.substr(0, end));
    if (end != std::string_view::npos) text += '\n';
  }
  return text;
}

std::string seconds(std::chrono::milliseconds duration) {
  return format_decimal(static_cast<double>(duration.count()) / 1000, 3);
}

Value test_case(std::string_view suite, std::string_view name, std::chrono::milliseconds time) {
  return object(
      {{"@classname", xml_text(suite)}, {"@name", xml_text(name)}, {"@time", seconds(time)}});
}

Value problem(Value element, std::string_view text) {
  element.add("@message", xml_text(text.substr(0, text.find('\n')))).add("#text", xml_text(text));
  return element;
}

Value stream_element(const Captured& captured) {
  const std::string gap =
      captured.dropped == 0 ? "" : cat("\n[", captured.dropped, " bytes dropped]\n");
  return object({{"#text", xml_text(captured.head + gap + captured.tail)}});
}

Value commands_suite(const std::string& name, const Verdict& verdict) {
  const bool failed = verdict.status == Verdict::Status::fail;
  const bool not_run = verdict.status == Verdict::Status::not_run;
  Value suite = object({{"@name", xml_text(name)}});
  const auto add_problem = [&](Value& element) {
    element.add(failed ? "failure" : "error",
                problem(object({{"@type", verdict.basis ? to_string(*verdict.basis) : "fail"}}),
                        verdict.detail));
  };
  // The problem goes with the last command that ran, unless that one passed.
  const auto steps = verification::steps_of(verdict);
  const bool is_told = !steps.empty() && !steps.back().second->result.succeeded();
  std::chrono::milliseconds total{};
  for (const auto& [kind, done] : steps) {
    const std::string place = done->folder.empty() ? "" : cat(" (in ", done->folder, ")");
    Value element = test_case(name, cat(kind, kind.empty() ? "" : ": ", done->command, place),
                              done->result.duration);
    if (is_told && done == steps.back().second) add_problem(element);
    element.add("system-out", stream_element(done->result.out))
        .add("system-err", stream_element(done->result.err));
    suite.add("testcase", std::move(element));
    total += done->result.duration;
  }
  // A report with only passed and skipped cases would read as green.
  if ((failed || not_run) && !is_told) {
    Value element = test_case(name, "cordon verify", {});
    add_problem(element);
    suite.add("testcase", std::move(element));
  }
  for (const std::string& command : verdict.not_reached)
    suite.add("testcase", test_case(name, command, {}).add("skipped", object()));
  suite.add("@tests", suite.members().size() - 1)
      .add("@failures", int{failed})
      .add("@errors", int{not_run});
  suite.add("@skipped", verdict.not_reached.size()).add("@time", seconds(total));
  return suite;
}

/// A CI service would choke on more passed tests.
Value tests_suite(const std::string& name, const std::string& prefix, const Tests& tests) {
  Value suite = object({{"@name", xml_text(name + ".tests")},
                        {"@tests", tests.total},
                        {"@failures", tests.failed},
                        {"@errors", 0},
                        {"@skipped", tests.skipped}});
  std::size_t others = 0;
  for (const TestCase& test : tests.cases) {
    if (test.outcome != TestCase::Outcome::failed && ++others > 50'000) continue;
    Value element = test_case(prefix + test.suite, test.name, test.duration);
    if (test.outcome == TestCase::Outcome::skipped) element.add("skipped", object());
    if (test.outcome == TestCase::Outcome::failed)
      element.add("failure", problem(object(), test.message));
    suite.add("testcase", std::move(element));
  }
  return suite;
}

/// CI services take cases with the same class and name for one, so those of a cell carry its name.
void add_suites(Value& suites, const Verdict& verdict, bool is_one_of_many) {
  const std::string& cell = verdict.cell.empty() ? verdict.profile : verdict.cell;
  const std::string name = cell.empty() ? "cordon" : "cordon." + cell;
  suites.add("testsuite", commands_suite(name, verdict));
  if (verdict.tests)
    suites.add("testsuite", tests_suite(name, is_one_of_many ? cell + "." : "", *verdict.tests));
}

}  // namespace

std::string to_junit(const Verdict& verdict) {
  Value suites = object();
  add_suites(suites, verdict, false);
  return document::serialize_xml(object().add("testsuites", std::move(suites)));
}

std::string to_junit(const Verdicts& verdicts) {
  Value suites = object();
  for (const Verdict& verdict : verdicts.runs) add_suites(suites, verdict, true);
  return document::serialize_xml(object().add("testsuites", std::move(suites)));
}

}  // namespace cordon
