// Which changed files are tests, and how commands learn of them.
#include "verify/changes.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(TestPaths, KnowsEachLanguagesHabit) {
  for (const char* path :
       {"test_a.py", "p/conftest.py", "a_test.go", "a.test.tsx", "a.spec.js", "s/__tests__/a.js",
        "a_spec.rb", "src/test/A.java", "ATest.kt", "FooIT.java", "src/tests.rs", "tests/a.rs",
        "a_unittest.cc", "test_a.c"}) {
    EXPECT_TRUE(verification::is_test_path(path)) << path;
  }
  for (const char* path : {"contest.py", "latest.go", "attest.cpp", "Contest.java", "AUDIT.java",
                           "a_test.md", "testing.py", "test"}) {
    EXPECT_FALSE(verification::is_test_path(path)) << path;
  }
}

TEST(Changes, OnePathALineAndNeverCutShort) {
  EXPECT_EQ(verification::change_lists({.production_files = {"a\nb", "c"}})
                .env.at("CORDON_CHANGED_PRODUCTION_FILES"),
            "\"a\\nb\"\nc");
  const auto lists = verification::change_lists({.added_tests = Argv(20'000, "tests/a.py")});
  EXPECT_FALSE(lists.env.contains("CORDON_CHANGED_TEST_FILES"));
  EXPECT_EQ(split(lists.files.at(lists.env.at("CORDON_CHANGED_TEST_LIST")), '\n').size(), 20'000U);
}

}  // namespace
}  // namespace cordon::test
