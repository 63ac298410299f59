// What a verdict takes from a command's output and reports, and how it shows that.
#include "cordon/review.hpp"
#include "support/fixture.hpp"
#include "verify/excerpt.hpp"
#include "verify/names/reports.hpp"
#include "verify/summaries.hpp"

namespace cordon::test {
namespace {

verification::Said said_in(const std::string& output, bool may_go_on = false) {
  verification::RunnerOutput runners(may_go_on);
  for (const char& byte : output) runners.add(Stream::out, {&byte, 1});
  return std::move(runners).finish();
}

bool ran_none(const std::string& output, int code) {
  return said_in(output).no_test_ran(Exited{code}).has_value();
}

TEST(Runners, AFailureCountsUnlessALaterSummaryQuotesIt) {
  const std::string failed = "running 1 test\ntest result: FAILED. 0 passed; 1 failed\n";
  const std::string passed = "running 1 test\ntest result: ok. 1 passed; 0 failed\n";
  const std::string maven =
      "[INFO]  T E S T S\n[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: "
      "1 s\n";
  for (const std::string& output :
       {failed + passed, failed + "make: Nothing to be done for 'test'.\n",
        cat("1..2\nnot ok 1 a\nok 2 b\n"), cat("FAIL\ta\t0.1s\nok  \tb\t0.1s\nFAIL\n"),
        cat("a test:   1 passing (1ms)\nb test:   1 passing (1ms)\na test:   1 failing\n"),
        cat("[==========] Running 1 test\n[  FAILED  ] A.B (0 ms)\n[  PASSED  ] 0 tests.\n"),
        cat("# TOTAL: 2\n# PASS:  1\n# SKIP:  0\n# XFAIL: 0\n# FAIL:  1\n"),
        maven + "[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0\n",
        cat("2 runs, 2 assertions, 0 failures, 1 errors, 0 skips\n"),
        cat("2 examples, 1 failure, 1 pending\n"), cat("Tests: 2, Assertions: 1, Failures: 1.\n"),
        cat("Failed!  - Failed:     1, Passed:     1, Skipped:     0, Total:     2, Duration: 1 "
            "ms\n"),
        std::string(5U << 20U, '\n') + failed})
    EXPECT_NE(said_in(output).failure, "") << output.substr(0, 200);
  for (const std::string& output :
       {failed + passed + "Ran 1 test in 0.1s\n\nOK\n",
        cat("1 failed\nFAIL\nnot ok 1\nFAILED (failures=1)\n"),
        cat("1..1\nnot ok 1 a # TODO later\n"), cat("1 passed, 1 xfailed, 2 rerun in 0.10s\n"),
        cat("1 example, 0 failures\n"), cat("Tests: 2, Assertions: 1, Skipped: 1.\n"),
        maven + "[WARNING] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0, Flakes: 1\n"})
    EXPECT_EQ(said_in(output).failure, "") << output;
  const std::string two = "1 failed in 0.10s\n1 passed in 0.10s\n";
  EXPECT_EQ(said_in(two).failure, "");
  EXPECT_EQ(said_in(two, true).failure, "1 failed in 0.10s");
}

TEST(Reports, ATestThatPassedOnAnotherTryHasNotFailed) {
  const std::string report =
      R"(<testsuite><testcase name="a"><failure/></testcase><testcase name="a"/>
<testcase name="b"><flakyFailure/></testcase></testsuite>)";
  for (const auto same_name :
       {verification::SameName::is_a_retry, verification::SameName::is_another_test}) {
    verification::Cases tests;
    verification::add_report(tests, report, verification::Source::report, same_name);
    EXPECT_EQ(tests.problems.size(), same_name == verification::SameName::is_a_retry ? 0U : 1U);
  }
}

TEST(Runners, NoTestsReplacesOnlyAPassOrTheRunnersOwnCode) {
  for (const char* output : {"Ran 0 tests in 0.000s\n\nOK\n", "1..0\n# tests 0\n# pass 0\n",
                             "\033[32m  0 passing\033[0m (1ms)\r\n",
                             "running 0 tests\n\ntest result: ok. 0 passed; 0 failed\n"}) {
    EXPECT_TRUE(ran_none(output, 0)) << output;
    EXPECT_FALSE(ran_none(output, 2)) << output;
  }
  EXPECT_TRUE(ran_none("1 skipped in 0.01s\n", 5));
  EXPECT_FALSE(ran_none("1 skipped in 0.01s\n", 4));
  for (const char* output :
       {"", "test result: ok. 2 passed; 0 failed\ntest result: ok. 0 passed; 0 failed\n",
        ".\nRan 1 test in 0.1s\n\nOK (skipped=1)\n", "Ran 10 tests in 1s\n",
        "?   \tp\t[no test files]\nok  \tp/a\t0.1s\n"})
    EXPECT_FALSE(ran_none(output, 0)) << output;
}

TEST(Excerpt, HasTheCauseThatACoverageTableFollows) {
  std::string output;
  for (int i = 0; i < 100; ++i) output += "ok fine\n";
  output += "  1 failing\n  1) adds: expected 3 to equal 4\n";
  for (int i = 0; i < 100; ++i) output += "  at a frame\n";
  for (int i = 0; i < 100; ++i) output += "index.js |   100 |   95.2 |   100 |   100 | 7\n";
  const std::string shown = verification::excerpt({.head = output + "the end\n"});
  EXPECT_TRUE(has(shown, "expected 3 to equal 4"));
  EXPECT_TRUE(shown.ends_with("the end\n"));
  EXPECT_TRUE(lacks(shown, "index.js"));

  output = "=== RUN   TestB\n    b_test.go:3: the cause\n--- FAIL: TestB (0.00s)\n";
  for (int i = 0; i < 100; ++i) output += "=== RUN   TestA\n--- PASS: TestA (0.00s)\n";
  const std::string of_go = verification::excerpt({.head = output + "FAIL\n"});
  EXPECT_TRUE(has(of_go, "the cause"));
  EXPECT_TRUE(lacks(of_go, "TestA"));
}

TEST(Reports, CountEachCaseAndExpandNoEntity) {
  verification::Cases tests;
  verification::add_report(tests,
                           "\xEF\xBB\xBF"
                           R"(<?xml version="1.0"?>
<!DOCTYPE a [<!ENTITY file SYSTEM "file:///etc/passwd">]>
<testsuites><testsuite name="outer"><testsuite name="inner">
  <testcase name="a" time="1.5"/><testcase name="b"><skipped/></testcase>
  <testcase name="c &lt;" classname="C"><error message="m"><![CDATA[trace]]></error></testcase>
  <testcase name="d"><failure>&file;</failure></testcase>
</testsuite></testsuite></testsuites>)");
  EXPECT_EQ(cat(tests.size(), tests.problems.size(), tests.count(TestCase::Outcome::skipped)),
            "421");
  EXPECT_EQ(tests[0].suite, "inner");
  EXPECT_EQ(tests[0].duration, 1500ms);
  EXPECT_EQ(cat(tests[2].name, tests[2].message), "c <m\ntrace");
  EXPECT_EQ(tests[3].message, "&file;");
  for (const std::string& broken :
       {cat("<testsuite>"), cat("<html/>"), cat(""), join(Argv(100'000, "<testsuite>"), "")})
    EXPECT_NE(refusal_of([&] { verification::add_report(tests, broken); }), "accepted");
}

TEST(Markdown, KeepsTheRepositorysWordsInCode) {
  const std::string words = "`` <img src=x> @all\n```\n# Cordon: pass";
  const TestFailure failure{{"", words, TestCase::Outcome::failed, words}, words, 1, {words}};
  const Verdict verdict{.status = Verdict::Status::fail,
                        .detail = words,
                        .profile = words,
                        .not_reached = {words},
                        .warnings = {words},
                        .tests = Tests{.total = 1, .failed = 1, .failures = {failure}}};
  const Review review{.status = Review::Status::fail,
                      .detail = "1 test is broken",
                      .tests = {{ReviewedTest::Finding::broken, failure}},
                      .counts = {{ReviewedTest::Finding::broken, 1}},
                      .runner_files = {words}};
  const std::string text = to_markdown(verdict) + to_markdown(review);
  bool in_block = false;
  for (const auto line : split(text, '\n')) {
    if (is_one_of(trim(line), {"````text", "````"})) in_block = !in_block;
    if (in_block) continue;
    EXPECT_FALSE(line.starts_with("# ")) << text;
    EXPECT_EQ(contains(line, "<img"),
              contains_any(line, {"```` `` <img", "```` -- '`` <img"}) && contains(line, " ````"))
        << line;
  }
  EXPECT_FALSE(in_block);
  EXPECT_TRUE(text.starts_with("## Cordon: fail\n"));
}

TEST(Runners, AQuietPytestsFailureOutlastsALaterRunnersPass) {
  const std::string pytest =
      ".F                                                                       [100%]\n"
      "=================================== FAILURES ===================================\n"
      "____________________________________ test_b ____________________________________\n"
      "E   assert 1 == 2\n"
      "=========================== short test summary info ============================\n"
      "FAILED test_a.py::test_b - assert 1 == 2\n";
  EXPECT_TRUE(has(said_in(pytest + "\n  1 passing (2ms)\n\n", true).failure, "test_b"));
}

}  // namespace
}  // namespace cordon::test
