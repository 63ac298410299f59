// The names that runners print, in the cases that a small real suite does not show.
#include "project/not_run.hpp"
#include "support/fixture.hpp"
#include "verify/names/places.hpp"
#include "verify/names/printed.hpp"
#include "verify/names/runners.hpp"

namespace cordon::test {
namespace {

std::string names_in(const std::string& out, const std::string& err = "") {
  verification::PrintedTests printed;
  for (const char& byte : out) printed.add(Stream::out, {&byte, 1});
  printed.add(Stream::err, err);
  std::string text;
  for (const verification::Cases& cases : std::move(printed).finish()) {
    cases.for_each([&](const verification::Case& test) {
      text += cat(test.suite, '|', test.name, '|', to_string(test.outcome), '\n');
    });
  }
  return text;
}

TEST(Names, GoBlamesTheTestThatCrashedOrElseItsPackage) {
  EXPECT_EQ(
      names_in(
          "=== RUN   TestA\nno end--- PASS: TestA (0.00s)\n=== RUN   TestB\npanic: timed out\n"
          "FAIL\ta\t1s\nFAIL\tb [build failed]\nok  \tc\t0.1s\nok  \td\t0.1s [no tests to run]\n"),
      "a|TestA|passed\na|TestB|failed\nb|b|failed\nc|c|passed\n");
  const auto event = [](const char* package, const char* line) {
    return cat(R"({"Time":"t","Action":"output","Package":")", package, R"(","Output":")", line,
               "\\n\"}\n");
  };
  EXPECT_EQ(names_in(event("a", "--- PASS: TestA (0.00s)") + event("b", "--- FAIL: TestB (0.00s)") +
                     event("a", "ok  \\ta\\t1s") + event("b", "FAIL\\tb\\t1s")),
            "a|TestA|passed\nb|TestB|failed\n");
}

TEST(Names, CargosSuitesComeInOrderWhicheverStreamIsFirstAndNoNameHasALine) {
  EXPECT_EQ(names_in("running 1 test\ntest a - should panic ... ok\ntest result: ok.\n"
                     "running 1 test\ntest src/lib.rs - f (line 7) ... ok\ntest result: ok.\n",
                     "     Running tests/t.rs (target/debug/deps/t-1f)\n   Doc-tests p\n"),
            "tests/t.rs|a|passed\nDoc-tests p|src/lib.rs - f|passed\n");
}

TEST(Names, TapHasItsGroupsAndCountsOnlyWithAPlan) {
  EXPECT_EQ(
      names_in(
          "# Subtest: a\n    not ok 1 - b\n      ---\n      ok 1\n      ...\n    ok 2 - c # SKIP\n"
          "not ok 1 - a # time=2ms\nok 2\n1..2\n"),
      "|a > b|failed\n|a > c|skipped\n|a|failed\n|2|passed\n");
  EXPECT_EQ(names_in("TAP version 13\n# one\nok 1 equal\n# two\nok 2 equal\n"),
            "one|equal|passed\ntwo|equal|passed\n");
  EXPECT_EQ(names_in("ok 1 thing\nPASS: a\n(pass) b\ntest c ... ok\n"), "");
}

TEST(Names, OfATestThatCtestRepeatsTheLastTryCounts) {
  EXPECT_EQ(names_in("Test project /b\n    Test #1: a.b ...***Failed    0.01 sec\n"
                     "1/1 Test #1: a.b ...   Passed    0.01 sec\n"),
            "|a.b|passed\n");
  EXPECT_EQ(names_in("Test project /b\n1/1 Test #1: a ...***Failed  Regex=[Skipped\n]  0.1 sec\n"),
            "|a|failed\n");
}

using FailedPlaces = Fixture;

TEST_F(FailedPlaces, AreTheProjectsOwnAndRatherATests) {
  for (const char* path : {"a/x_test.go", "b/x_test.go", "lib.py", "tests/t.py", "index.js"})
    write(path, "");
  verification::Places places{project::Files(workspace)};
  EXPECT_EQ(places.find("x_test.go:4: no", "example.test/b"), "b/x_test.go:4");
  EXPECT_EQ(
      places.find("File \"/workspace/lib.py\", line 2\nFile \"/workspace/tests/t.py\", line 9", ""),
      "tests/t.py:9");
  EXPECT_EQ(places.find("at f (/workspace/node_modules/a/index.js:1:2) /etc/passwd:1", ""), "");
  write("index.js", "describe('a')\nit('c')\ndescribe('b')\nit('c')");
  EXPECT_EQ(places.of_title("b > c", "index.js"), "index.js:4");
}

TEST(Arguments, GoToTheLastProgramOrAreRefused) {
  const auto run = [](const char* command) {
    return verification::with_arguments({command}, {"-k", "a b; c"}).run;
  };
  EXPECT_EQ(run("cd t && pytest\n"), "cd t && pytest -k 'a b; c'");
  EXPECT_EQ(run("npm test"), "npm test -- -k 'a b; c'");
  EXPECT_EQ(run("pytest \"$@\" | tee log"), "set -- -k 'a b; c'; pytest \"$@\" | tee log");
  for (const char* command : {"pytest | tee log", "pytest # all", "pytest || true",
                              "for a in b; do pytest; done", "pytest;"})
    EXPECT_THROW(run(command), project::NotRun) << command;
}

}  // namespace
}  // namespace cordon::test
