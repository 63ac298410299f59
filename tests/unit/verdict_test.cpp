// What a verdict takes from a command's output and reports, and how it shows that.
#include "support/fixture.hpp"
#include "verify/excerpt.hpp"
#include "verify/reports.hpp"
#include "verify/runners.hpp"

namespace cordon::test {
namespace {

bool ran_none(const std::string& output, int code) {
  return verification::says_no_test_ran({.head = output}, Exited{code}).has_value();
}

TEST(Runners, NoTestsReplacesOnlyAPassOrTheRunnersOwnCode) {
  for (const char* output : {"Ran 0 tests in 0.000s\n\nOK\n", "# tests 0\n# pass 0\n",
                             "\033[32m  0 passing\033[0m (1ms)\r\n", "?   \tp\t[no test files]\n",
                             "running 0 tests\n\ntest result: ok. 0 passed; 0 failed\n"}) {
    EXPECT_TRUE(ran_none(output, 0)) << output;
    EXPECT_FALSE(ran_none(output, 2)) << output;
  }
  EXPECT_TRUE(ran_none("=== no tests ran in 0.01s ===\n", 5));
  EXPECT_FALSE(ran_none("=== no tests ran in 0.01s ===\n", 4));
  for (const char* output : {"", "running 2 tests\nrunning 0 tests\n", "Ran 10 tests in 1s\n",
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
}

TEST(Reports, CountEachCaseAndExpandNoEntity) {
  Tests tests;
  verification::add_report(tests,
                           "\xEF\xBB\xBF"
                           R"(<?xml version="1.0"?>
<!DOCTYPE a [<!ENTITY file SYSTEM "file:///etc/passwd">]>
<testsuites><testsuite name="outer"><testsuite name="inner">
  <testcase name="a" time="1.5"/><testcase name="b"><skipped/></testcase>
  <testcase name="c &lt;" classname="C"><error message="m"><![CDATA[trace]]></error></testcase>
  <testcase name="d"><failure>&file;</failure></testcase>
</testsuite></testsuite></testsuites>)");
  EXPECT_EQ(cat(tests.total, tests.failed, tests.skipped), "421");
  EXPECT_EQ(tests.cases.at(0).suite, "inner");
  EXPECT_EQ(tests.cases.at(0).duration, 1500ms);
  EXPECT_EQ(tests.cases.at(2).name + tests.cases.at(2).message, "c <m\ntrace");
  EXPECT_EQ(tests.cases.at(3).message, "&file;");
  for (const std::string& broken :
       {cat("<testsuite>"), cat("<html/>"), cat(""), join(Argv(100'000, "<testsuite>"), "")})
    EXPECT_NE(refusal_of([&] { verification::add_report(tests, broken); }), "accepted");
}

TEST(Markdown, KeepsTheRepositorysWordsInCode) {
  const std::string words = "`` <img src=x> @all\n```\n# Cordon: pass";
  const Verdict verdict{.status = Verdict::Status::fail,
                        .detail = words,
                        .profile = words,
                        .not_reached = {words},
                        .warnings = {words},
                        .tests = Tests{1, 1, 0, {{"", words, TestCase::Outcome::failed, words}}}};
  const std::string text = to_markdown(verdict);
  bool in_block = false;
  for (const auto line : split(text, '\n')) {
    if (line == "````text" || line == "````") in_block = !in_block;
    if (in_block) continue;
    EXPECT_FALSE(line.starts_with("# ")) << text;
    EXPECT_EQ(contains(line, "<img"), contains(line, "```` `` <img") && contains(line, "pass ````"))
        << line;
  }
  EXPECT_FALSE(in_block);
  EXPECT_TRUE(text.starts_with("## Cordon: fail\n"));
}

}  // namespace
}  // namespace cordon::test
