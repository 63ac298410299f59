// How a review sorts tests, from made-up runs.
#include "verify/review/comparison.hpp"

#include <deque>

#include "ecosystems/test_settings.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using verification::Source;

/// Each tree has its runs parted by "/". In a run "+a:t" passes, "-a:t" fails and "~a:t" is
/// skipped.
/// "-a:a" is a whole suite, and "-:make" a step.
std::string sorted(const std::array<std::string_view, 4>& trees, Source source = Source::pytest) {
  std::deque<verification::Cases> all;
  const auto runs_of = [&](std::string_view tree) {
    return mapped(split(tree, '/'), [&](std::string_view run) -> const verification::Cases* {
      all.emplace_back();
      for (const auto word : split(run, ' ')) {
        const auto colon = word.find(':');
        all.back().add({colon == 1 ? Source::step : source, word.substr(1, colon - 1),
                        word.substr(colon + 1),
                        static_cast<TestCase::Outcome>(std::string_view("+-~").find(word[0]))});
      }
      return &all.back();
    });
  };
  const auto found = verification::compare(
      {runs_of(trees[0]), runs_of(trees[1]), runs_of(trees[2]), runs_of(trees[3])});
  return join(mapped(found.tests,
                     [](const ReviewedTest& test) {
                       const bool is_new = test.finding == ReviewedTest::Finding::added;
                       return cat(to_string(test.finding), ' ', test.result.test.name,
                                  !is_new               ? ""
                                  : !test.proves        ? "?"
                                  : test.proves == true ? "!"
                                                        : "");
                     }),
              ", ");
}

TEST(Comparison, SortsEachTestByItsResults) {
  EXPECT_EQ(
      sorted({"+s:a -s:b -s:c +s:d +s:e +s:f", "-s:a +s:b -s:c ~s:d +s:e +s:f +s:g +s:h",
              "+s:e -s:f -s:g +s:h", "+s:b -s:e"}),
      "broken a, rewritten e, dropped d, new g!, new h, extended f, fixed b, already_failing c");
  // Its code is as bad as it was.
  EXPECT_EQ(sorted({"-s:a", "+s:a", "+s:a", "-s:a"}), "rewritten a");
  EXPECT_EQ(sorted({"+s:a +s:a", "+s:a"}), "dropped a");
  EXPECT_EQ(sorted({"-s:a +s:a", "-s:a -s:a"}), "broken a");
}

TEST(Comparison, NoFailureIsLostForWantOfAName) {
  EXPECT_EQ(sorted({"+s:a", "+s:a", "+s:a", "-s:setup"}), "rewritten setup");
  EXPECT_EQ(sorted({"~s:a +t:b", "-s:s +t:b"}), "new s");
  EXPECT_EQ(sorted({"-s:s", "-s:a -s:b", "-s:s", "-s:a"}), "new b, already_failing a");
  EXPECT_EQ(sorted({"+s:a1 +s:b/+s:a2 +s:b", "+s:b/+s:b"}), "dropped a1");
}

TEST(Comparison, AMovedTestIsTheSameTest) {
  EXPECT_EQ(sorted({"+s:a +s:A::b", "+t:a +s:B::b"}), "");
  EXPECT_EQ(sorted({"+s:a", "-t:a"}), "broken a");
  EXPECT_EQ(sorted({"+s:a[row0-7]", "+s:a[row0-6] +s:a[row1-7]"}), "new a[row0-6]?");
  EXPECT_EQ(sorted({"+s:a", "+t:a", "+t:a", "-s:a"}), "rewritten a");
}

TEST(Comparison, LuckBlamesNobodyAndExcusesNoSteadyFailure) {
  EXPECT_EQ(sorted({"+s:a/+s:a", "-s:a/+s:a"}), "flaky a");
  EXPECT_EQ(sorted({"+s:a/-s:a", "-s:a/-s:a"}), "flaky a");
  EXPECT_EQ(sorted({"+s:a/+s:a", "-s:a/-s:a", "+s:a/-s:a"}), "broken a");
  // Names with a random part.
  EXPECT_EQ(sorted({"+s:a1/+s:a2", "+s:a3/+s:a4"}), "");
  EXPECT_EQ(sorted({"+s:a1/+s:a2", "-s:a3/-s:a4"}), "new a3, new a4");
}

TEST(Comparison, WhatAFailureKeptFromRunningIsNotDropped) {
  EXPECT_EQ(sorted({"+:make +s:a", "-:make"}), "broken make");
  EXPECT_EQ(sorted({"+s:a +t:b", "-s:s"}), "broken a");
  EXPECT_EQ(sorted({"+s:a +s:c +s:b", "-s:a", "+s:a +s:b", "-s:a"}), "broken a, dropped c");
  EXPECT_EQ(sorted({"-s:a +t:b", "-s:a"}), "dropped b, already_failing a");
}

TEST(Comparison, ATestProvesAChangeOnlyWhereThatCouldBeSeen) {
  EXPECT_EQ(sorted({"+s:a", "+s:a +t:b +u:c", "-t:t"}), "new b!, new c?");
  EXPECT_EQ(sorted({"+:make", "+:make +s:a", "-:make"}).substr(0, 6), "new a!");
  EXPECT_EQ(sorted({"+:make", "+:make +lib.rs:a", "-:make"}, Source::cargo), "new a?");
}

TEST(TestSettings, AreNotAManifestsPackagesOrItsVersion) {
  using ecosystems::test_settings_in;
  using ecosystems::without_test_settings;
  for (const auto& [name, text, for_tests, for_packages] :
       std::initializer_list<std::array<const char*, 4>>{
           {"package.json", R"({"version": "1", "scripts": {"test": "one"}})", "one", "1"},
           {"pyproject.toml",
            "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = 'one'\n", "one",
            "1"}}) {
    const std::string filtered = replace_all(text, for_tests, "two");
    const std::string raised = replace_all(text, for_packages, "2");
    EXPECT_NE(test_settings_in(name, text), test_settings_in(name, filtered));
    EXPECT_EQ(test_settings_in(name, text), test_settings_in(name, raised));
    EXPECT_EQ(without_test_settings(name, text), without_test_settings(name, filtered));
    EXPECT_NE(without_test_settings(name, text), without_test_settings(name, raised));
  }
  EXPECT_NE(without_test_settings("package.json", R"({"scripts": {"install": "a"}})"),
            without_test_settings("package.json", "{}"));
}

}  // namespace
}  // namespace cordon::test
