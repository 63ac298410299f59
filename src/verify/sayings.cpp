// What each known test runner prints about its tests.
#include "verify/summaries.hpp"

#include "base/text/strings.hpp"

namespace cordon::verification {
namespace {

using enum Saying::Role;
constexpr Counts one_passed{.passed = 1};
constexpr Counts one_failed{.failed = 1};
constexpr Counts one_skipped{.skipped = 1};
constexpr Counts none_unless_named{.passed = 0};

bool matches(std::string_view line, std::string_view pattern, Counts& counts);

bool matches_after_star(std::string_view line, std::string_view pattern, Counts& counts) {
  if (pattern.empty()) return true;
  // Most lines lack the next words altogether, which is quick to see.
  const auto words = pattern.substr(pattern[0] == '%' ? 2 : 0);
  if (!contains(line, words.substr(0, words.find_first_of("*%")))) return false;
  for (; !line.empty(); line.remove_prefix(1)) {
    if ((pattern[0] == '%' || line[0] == pattern[0]) && matches(line, pattern, counts)) return true;
  }
  return false;
}

bool matches(std::string_view line, std::string_view pattern, Counts& counts) {
  while (!pattern.empty() && pattern[0] != '*' && (pattern[0] != '%' || pattern[1] == ' ')) {
    if (line.empty() || line[0] != pattern[0]) return false;
    line.remove_prefix(1);
    pattern.remove_prefix(1);
  }
  if (pattern.empty()) return line.empty();
  if (pattern[0] == '*') return matches_after_star(line, pattern.substr(1), counts);
  const char name = pattern[1];
  const char* allowed = name == 'd' ? ".sxuFE" : name == 'k' ? "s" : "0123456789";
  const auto taken = line.substr(0, line.find_first_not_of(allowed));
  const auto number = to_number<std::uint32_t>(taken);
  if (taken.empty() || (name == 'd' ? !contains_any(taken, {".", "x"}) : name != 'k' && !number))
    return false;
  if (!matches(line.substr(taken.size()), pattern.substr(2), counts)) return false;
  if (name == 'p') counts.passed = number;
  if (name == 'f') counts.failed += number.value_or(0);
  if (name == 's') counts.skipped += number.value_or(0);
  if (name == 't') counts.total += number.value_or(0);
  return true;
}

Runner pytest() {
  Runner made{.sayings = {{starts, "=* test session starts =*"}}, .has_a_terse_form = true};
  for (const char* pattern :
       {"%n passed* in %n.%ns*", "%n failed* in %n.%ns*", "%n skipped* in %n.%ns*",
        "%n deselected* in %n.%ns*", "%n x*ed* in %n.%ns*", "%n warning* in %n.%ns*",
        "%n error* in %n.%ns*", "=* %n * in %n.%ns*="})
    made.sayings.push_back({sums_up, pattern, {}, 5});
  for (const char* pattern :
       {"*%p passed*", "*%p xfailed*", "*%p xpassed*", "*%f failed*", "*%f error*"})
    made.sayings.push_back({ends, pattern});
  return made;
}

/// With what `node --test` and tape add to it.
Runner tap() {
  return {{{starts, "TAP version %n"},
           {precedes, "*ok %n* # SKIP*", one_skipped},
           {precedes, "*ok %n* # skip*", one_skipped},
           {precedes, "*ok %n* # TODO*", one_skipped},
           {precedes, "ok %n*", one_passed},
           {precedes, "not ok %n*", one_failed},
           {sums_up, "1..%t"},
           {sums_up, "1..%t # *"},
           {corrects, "# pass %p"},
           {follows, "# fail %f"},
           {follows, "# cancelled %f"}}};
}

Runner node_test() {
  return {.sayings = {{sums_up, "ℹ tests %n"},
                      {follows, "ℹ pass %p"},
                      {follows, "ℹ fail %f"},
                      {follows, "ℹ cancelled %f"},
                      {sums_up, "\t<!-- tests %n -->"},
                      {follows, "\t<!-- pass %p -->"},
                      {follows, "\t<!-- fail %f -->"},
                      {follows, "\t<!-- cancelled %f -->"}},
          .has_a_terse_form = true};
}

/// Each package has a summary. Only with -v does one tell a skipped test from a passed one.
Runner go_test() {
  return {{{precedes, "--- PASS: *", one_passed},
           {precedes, "--- SKIP: *", none_unless_named},
           {sums_up, "ok \t*[no tests to run]"},

           {sums_up, "ok \t*", {.total = 1}},
           {sums_up, "FAIL\t* [* failed]", {.failed = 1, .did_not_build = true}},
           {sums_up, "FAIL\t*", one_failed},
           {recalls, "FAIL"}}};
}

/// pytest with -qq, and Node's reporter `dot`.
Runner terse_forms() {
  return {.sayings = {{sums_up, "%d [*]", one_passed},
                      {sums_up, "%k [*]"},
                      {sums_up, "FAILED *.py::*", one_failed},
                      {sums_up, "ERROR *.py*", one_failed},
                      {sums_up, "Failed tests:", {.total = 1}},
                      {ends, "✖ *ms)", one_failed}},
          .is_terse = true};
}

Runner go_test_with_json() {
  return {.sayings = {{precedes, R"({"Time":*"Action":"pass"*"Test":*)", one_passed},
                      {precedes, R"({"Time":*"Action":"skip"*"Test":*)", none_unless_named},
                      {sums_up, R"({"Time":*"Action":"fail"*)", one_failed},
                      {sums_up, R"({"Time":*"Action":"output"*"Output":"ok \t*)"}},
          .escapes_output = true};
}

}  // namespace

void Counts::add(const Counts& more) {
  if (more.passed) passed = passed.value_or(0) + *more.passed;
  failed += more.failed;
  skipped += more.skipped;
  total += more.total;
  did_not_build = did_not_build || more.did_not_build;
}

std::optional<Counts> Saying::match(std::string_view line) const {
  std::string_view wanted = pattern;
  if (wanted.starts_with(' ')) {
    wanted.remove_prefix(1);
    if (line.starts_with(' ')) line.remove_prefix(1);
  }
  Counts counts = implied;
  return matches(line, wanted, counts) ? std::optional(counts) : std::nullopt;
}

const std::vector<Runner>& known_runners() {
  static const std::vector<Runner> all{
      pytest(),
      tap(),
      node_test(),
      go_test(),
      go_test_with_json(),
      terse_forms(),
      // unittest counts a skipped class or subtest as skipped, and not as run.
      {{{precedes, "%d", one_passed},
        {precedes, "* ... ok", one_passed},
        {precedes, "ok", one_passed},
        {sums_up, "Ran %t test* in *s", {}, 5},
        {ends, "OK"},
        {ends, "OK (skipped=%s*"},
        {ends, "FAILED (*)", one_failed}},
       true},
      // Jest
      {{{precedes, "Test Suites: %f failed*"},
        {sums_up, "Tests: *%n total", none_unless_named},
        {ends, "Tests: %f failed*"},
        {ends, "Tests: *%p passed*"}},
       true},
      // Vitest
      {{{starts, " RUN v%n.*"},
        {precedes, " Test Files %f failed*"},
        {sums_up, " Tests %n *(%n)"},
        {sums_up, " Tests no tests"},
        {follows, " Tests %f failed*"},
        {follows, " Tests *%p passed*"},
        {follows, " Tests *%p expected fail*"},
        {follows, " Errors %f error*"}}},
      // Mocha
      {{{sums_up, " %p passing (*)"},
        {ends, " %f failing"},
        {sums_up, R"( "passes": %p,)"},
        {ends, R"( "failures": %f,)"},
        {sums_up, R"(<testsuite name="Mocha*tests="%t" failures="%f" errors="%f" skipped="%s"*)"},
        {sums_up, "Error: No test files found*", {}, 1}}},
      // bun
      {{{starts, "bun test v%n.*"}, {sums_up, " %p pass"}, {follows, " %f fail"}}, true},
      // Deno
      {{{sums_up, "ok | %p passed*| %f failed*"},
        {sums_up, "FAILED | %p passed*| %f failed*"},
        {sums_up, "error: No test modules found", {}, 1}}},
      // Cargo
      {{{starts, "running %n test*"}, {sums_up, "test result: *. %p passed; %f failed*"}}},
      // GoogleTest
      {{{starts, "[==========] Running *"},
        {precedes, "[ FAILED ] *(%n ms)", one_failed},
        {sums_up, "[ PASSED ] %p test*"}}},
      // CTest
      {{{starts, "Test project *"},
        {precedes, " %n/%n Test *Skipped * sec", one_skipped},
        {sums_up, "%n% tests passed, %f tests failed out of %t"},
        {sums_up, "%n% tests passed out of %t"},

        {sums_up, "No test configuration file found!"}}},
      // Meson
      {{{sums_up, "Ok: %p"},
        {follows, "Expected Fail: %p"},
        {follows, "Fail: %f"},
        {follows, "Unexpected Pass: %f"},
        {follows, "Timeout: %f"},
        {sums_up, "No tests defined."},
        {sums_up, "No suitable tests defined."}}},
      // Maven. Its line for one class, which has the time too, counts the tries before a retry.
      {{{starts, "* T E S T S"},
        {sums_up, "*Tests run: %t, Failures: %f, Errors: %f, Skipped: %s"},
        {sums_up, "*Tests run: %t, Failures: %f, Errors: %f, Skipped: %s, Flakes: %n"},
        {sums_up, "[INFO] No tests to run."},
        {sums_up, "[INFO] Tests are skipped."}}},
      // Gradle
      {{{sums_up, "> Task *:test NO-SOURCE"},
        {sums_up, "> Task *:test FAILED", one_failed},
        {sums_up, "> Task *:test", one_passed}}},
      // Minitest and test-unit
      {{{sums_up, "%t runs, %n assertions, %f failures, %f errors, %s skips"},
        {sums_up, "%t tests, %n assertions, %f failures, %f errors, %s pendings, %s omissions*"}}},
      // RSpec
      {{{sums_up, "%t example*, %f failure*"}, {ends, "*, %s pending*"}}},
      // PHPUnit
      {{{starts, "PHPUnit %n.* by Sebastian Bergmann*"},
        {sums_up, "OK (%t test*, %n assertion*)"},
        {sums_up, "Tests: %t, Assertions: %n*"},
        {follows, "Tests: *, Errors: %f*"},
        {follows, "Tests: *, Failures: %f*"},
        {follows, "Tests: *, Skipped: %s*"}}},
      // dotnet test
      {{{sums_up, "*! - Failed: %f, Passed: %p, Skipped: %n, Total: *"},
        {sums_up, "No test is available in *"},
        {sums_up, "No test matches the given testcase filter *"}}},
      // Automake
      {{{sums_up, "# TOTAL: %t"},
        {follows, "# SKIP: %s"},
        {follows, "# FAIL: %f"},
        {follows, "# XPASS: %f"},
        {follows, "# ERROR: %f"}}},
      // pnpm and Make, when they find nothing to run.
      {{{sums_up, "No projects matched the filters*"},
        {sums_up, "make: Nothing to be done for 'test*"},
        {sums_up, "make: Nothing to be done for 'check'*"},
        {sums_up, "make: 'test' is up to date*"},
        {sums_up, "make: 'tests' is up to date*"},
        {sums_up, "make: 'check' is up to date*"}}}};
  return all;
}

bool hints_at_a_test(std::string_view line) {
  if (contains(line, "ssertion") &&
      (line.ends_with("AssertionError") || line.ends_with(" failed") ||
       contains_any(line, {"AssertionError:", "AssertionError [", " failed:", "' failed."})))
    return true;
  // A count ends its phrase. In a test's name, as in "after 3 failed logins", it does not.
  for (const std::string_view word : {" passed", " failed"}) {
    const auto at = line.find(word);
    if (at == std::string_view::npos) continue;
    const auto before = line.substr(0, at);
    const auto after = line.substr(at + word.size());
    const bool goes_on = after.size() > 1 && after[0] == ' ' && !after.starts_with(" in ") &&
                         std::isalpha(static_cast<unsigned char>(after[1])) != 0;
    const auto count = before.substr(before.find_last_not_of("0123456789") + 1);
    if (!goes_on && to_number<std::uint32_t>(count).value_or(0) > 0) return true;
  }
  // Go says those two of a package that did not build, too.
  return line.starts_with("FAIL") && line != "FAIL" && !line.starts_with("FAIL\t");
}

bool separates_runs(std::string_view line) {
  return Saying{starts, "> *@%n.* *"}.match(line) || Saying{starts, "> test*"}.match(line) ||
         Saying{starts, "make*: * Error %n*"}.match(line);
}

}  // namespace cordon::verification
