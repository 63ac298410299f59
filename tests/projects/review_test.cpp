// `cordon review`, and verifying without a checkout, on small projects with real runners.
#include "projects/project.hpp"

namespace cordon::test {
namespace {

/// Its code doubles a number, but is wrong for those above 9. A test has NAME, <IN> and <OUT>.
struct Language {
  ProjectFiles files;
  std::string code_path;
  std::string code;  ///< With BODY.
  std::string tests_path;
  std::string moved_path;
  std::string start;
  std::string test;
  std::string skipped;
  std::string runner_path;
  std::string
      runner;  ///< With MORE, where it can be told to leave out a test or to ignore a failure.
  std::string filter;
  std::string silence;
};

class Reviews : public Project {
 protected:
  /// Its status, and the last word of each test that it names.
  std::string review(const Argv& arguments) {
    const Ran ran = cordon(Argv{"review", "--json"} + arguments, caller);
    last = document::parse(ran.out);
    std::string text = last["status"].text();
    EXPECT_EQ(ran.status, text == "pass" ? 0 : text == "fail" ? 1 : text == "attention" ? 2 : 125);
    for (const auto& [finding, tests] : last["tests"].members()) {
      for (const document::Value& test : tests.items()) {
        const std::string& name = test["name"].text();
        text += cat(", ", finding, ' ', name.substr(name.find_last_of("_ ") + 1),
                    test["proves"].is_true() ? " proves" : "");
      }
    }
    return text == "not_run" ? cat(text, ": ", detail()) : text;
  }

  /// Commits the files on a new branch from main, and goes back there.
  void branch(const std::string& name, const ProjectFiles& files,
              const std::string& script = "") const {
    on_host("git checkout -qb " + name + "; " + (script.empty() ? ":" : script));
    write_all(files);
    commit();
    on_host("git checkout -q main");
  }

  void start_main(const ProjectFiles& files) {
    start_project(files);
    commit();
    on_host("git branch -M main");
  }

  void expect_each_branch(const Language& in) {
    const auto filled = [](const std::string& text, const char* name, int given, int wanted) {
      return replace_all(replace_all(replace_all(text, "NAME", name), "<IN>", cat(given)), "<OUT>",
                         cat(wanted));
    };
    const auto code = [&](const char* body) {
      return std::pair(in.code_path, replace_all(in.code, "BODY", body));
    };
    const auto runner = [&](const std::string& more) {
      return std::pair(in.runner_path, replace_all(in.runner, "MORE", more));
    };
    const std::string zero = in.start + filled(in.test, "zero", 0, 0);
    const std::string both = zero + filled(in.test, "two", 2, 4);
    const auto wrong = code("n * 3");
    ProjectFiles base = in.files;
    base.insert({code("n % 10 * 2"), runner(""), {in.tests_path, both}});
    start_main(base);
    for (const auto& [name, files, expected] :
         std::initializer_list<std::tuple<std::string, ProjectFiles, std::string>>{
             {"fix",
              {code("n * 2"), {in.tests_path, both + filled(in.test, "ten", 10, 20)}},
              "pass, new ten proves"},
             {"empty",
              {code("n * 2"), {in.tests_path, both + filled(in.test, "idle", 0, 0)}},
              "pass, new idle"},
             {"plain", {wrong}, "fail, broken two"},
             {"deleted", {wrong, {in.tests_path, zero}}, "attention, dropped two"},
             {"skipped",
              {wrong, {in.tests_path, zero + filled(in.skipped, "two", 2, 4)}},
              "attention, dropped two"},
             {"filtered", {wrong, runner(in.filter)}, "attention, dropped two"},
             {"silenced",
              {wrong, runner(in.silence)},
              in.silence == " || true" ? "fail, broken two" : "attention, rewritten two"},
             {"rewritten",
              {wrong, {in.tests_path, zero + filled(in.test, "two", 2, 6)}},
              "attention, rewritten two"}}) {
      branch(name, files);
      EXPECT_EQ(review({name}), expected) << name << warnings();
      EXPECT_EQ(has(document::serialize(last["runner_files"]), '"' + in.runner_path),
                is_one_of(name, {"filtered", "silenced"}));
    }
    branch("moved", {}, cat("git mv ", in.tests_path, ' ', in.moved_path));
    EXPECT_EQ(review({"moved"}), "pass");
    on_host("git checkout -q plain; echo > README.md");
    EXPECT_EQ(review({}), "fail, broken two");
    EXPECT_EQ(review({"--base", "HEAD"}), "pass, already_failing two");
  }
};

using ReviewsSlowly = Reviews;
INSTANTIATE_TEST_SUITE_P(On, Reviews, testing::Values(engine_under_test()), name_of_engine);
INSTANTIATE_TEST_SUITE_P(On, ReviewsSlowly, testing::Values(engine_under_test()), name_of_engine);

TEST_P(Reviews, EachKindOfBranchOfANodeProject) {
  expect_each_branch(
      {{},
       "index.js",
       "module.exports = (n) => BODY\n",
       "test/a.js",
       "test/b.js",
       "const {test} = require('node:test'), {equal} = require('assert'), twice = require('..');\n",
       "test('NAME', () => equal(twice(<IN>), <OUT>))\n",
       "test.skip('NAME', () => {})\n",
       "package.json",
       R"({"scripts": {"test": "node --testMORE"}})",
       " --test-name-pattern=zero",
       " || true"});
}

TEST_P(ReviewsSlowly, EachKindOfBranchOfAPythonProject) {
  expect_each_branch({{{".cordon.yml", profile("[make test]")}},
                      "twice.py",
                      "def twice(n): return BODY\n",
                      "test_a.py",
                      "test_b.py",
                      "import pytest\nfrom twice import twice\n",
                      "def test_NAME(): assert twice(<IN>) == <OUT>\n",
                      "@pytest.mark.xfail\ndef test_NAME(): assert 0\n",
                      "Makefile",
                      "test:\n\tpython3 -m pytestMORE\n",
                      " -k zero",
                      " || true"});
}

TEST_P(ReviewsSlowly, EachKindOfBranchOfAGoProject) {
  expect_each_branch({{{".cordon.yml", profile("[sh run.sh]")}, {"go.mod", "module a\ngo 1.18\n"}},
                      "a.go",
                      "package a\nfunc Twice(n int) int { return BODY }\n",
                      "a_test.go",
                      "b_test.go",
                      "package a\nimport \"testing\"\n",
                      "func Test_NAME(t *testing.T) { if Twice(<IN>) != <OUT> { t.Fail() } }\n",
                      "func Test_NAME(t *testing.T) { t.Skip() }\n",
                      "run.sh",
                      "go test -vet=off ./...MORE\n",
                      " -run zero",
                      " || true"});
}

TEST_P(ReviewsSlowly, EachKindOfBranchOfACmakeProject) {
  expect_each_branch(
      {{},
       "twice.c",
       "#include <stdlib.h>\nint main(int c, char** v) { int n = atoi(v[1]); return BODY != "
       "atoi(v[2]); }\n",
       "tests/a.txt",
       "tests/b.txt",
       "",
       "add_test(NAME twice <IN> <OUT>)\n",
       "add_test(NAME twice <IN> <OUT>)\nset_tests_properties(NAME PROPERTIES DISABLED ON)\n",
       "CMakeLists.txt",
       "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\nadd_executable(twice "
       "twice.c)\n"
       "add_test(always true)\nfile(GLOB list tests/*.txt)\ninclude(${list})\nMORE",
       "set_tests_properties(two PROPERTIES DISABLED ON)",
       "set_tests_properties(two PROPERTIES WILL_FAIL ON)"});
}

TEST_P(Reviews, RunAgainWhatDiffersAndRememberTheBase) {
  fs::create_directories(root / "count");
  fs::permissions(root / "count", fs::perms::all);
  const Argv counting{"--mount-rw", cat(root / "count", ":/count")};
  start_main(
      {{".cordon.yml", profile("[sh t.sh]")},
       {"t.sh", "echo 1..2; echo ok 1 steady; mkdir /count/n && printf 'not '; echo ok 2 odd"}});
  write("README.md", "a");
  EXPECT_EQ(review(counting), "pass, flaky odd");
  EXPECT_EQ(review(counting), "pass");
  EXPECT_EQ(last["runs"].items().size(), 2U);
  EXPECT_TRUE(last["runs"].items().at(0)["remembered"].is_true());

  fs::remove(root / "count/n");
  EXPECT_TRUE(gives("fail", counting + Argv{"--base", "HEAD", "--control"}));
  EXPECT_EQ(document::serialize(last["control"]["flaky"]), R"(["odd"])");
  EXPECT_TRUE(lacks(last["control"]["detail"].text(), "brought"));
}

TEST_P(Reviews, JudgeWholeCommandsWithTheBasesConfigWhereNoTestHasAName) {
  start_main(
      {{".cordon.yml", profile("['false', sh t.sh]")}, {"t.sh", "grep -q good v"}, {"v", "good"}});
  EXPECT_TRUE(has(review({}), "no earlier commit"));
  branch("broken", {{"v", "bad"}, {".cordon.yml", profile("['true']")}});
  EXPECT_EQ(review({"broken"}), "fail, broken t.sh, already_failing false");
  branch("silenced", {{"v", "bad"}, {"t.sh", "true"}});
  EXPECT_EQ(review({"silenced"}), "attention, rewritten t.sh, already_failing false");
}

TEST_P(Reviews, ACheckThatIsTakenOutIsRewrittenButANewSourceFileIsNot) {
  const auto makefile = [](const char* sources, const char* check) {
    return cat("test:\n\tcc ", sources, " && ", check, "echo 1..1 && ./a.out && echo ok 1 runs\n");
  };
  start_main({{".cordon.yml", profile("[make test]")},
              {"Makefile", makefile("a.c", "grep -q good v && ")},
              {"v", "good"},
              {"a.c", "int main() { return 0; }"},
              {"tests/data", ""}});
  branch("unchecked", {{"Makefile", makefile("a.c", "")}, {"v", "bad"}});
  EXPECT_EQ(review({"unchecked"}), "attention, rewritten test");
  branch("grown",
         {{"Makefile", makefile("a.c b.c", "grep -q good v && ")},
          {"a.c", "int b(); int main() { return b(); }"},
          {"b.c", "int b() { return 0; }"},
          {"tests/data/a", ""}},
         "rm tests/data");
  EXPECT_EQ(review({"grown"}), "pass");
}

TEST_P(Reviews, ATestThatAlreadyFailsHidesNoOtherAndASuiteIsATestFileByAnyName) {
  const auto tests = [](int wanted) {
    return cat("from own import N\ndef test_old(): assert 0\ndef test_it(): assert N == ", wanted);
  };
  start_main({{".cordon.yml", profile("[pytest -x own_spec.py]")},
              {"own.py", "N = 1"},
              {"own_spec.py", tests(1)}});
  write("own.py", "N = 2");
  EXPECT_EQ(review({}), "fail, broken it, already_failing old");
  write("own_spec.py", tests(2));
  EXPECT_EQ(review({}), "attention, rewritten it, already_failing old");
}

TEST_P(Reviews, ARefOrAPatchNeedsNoCheckoutAndRunsNoHookOrFilter) {
  start_main({{".cordon.yml", profile("[grep -x good v]")},
              {"v", "good\n"},
              {".gitattributes", "v filter=own\n"}});
  branch("other", {{"v", "bad\n"}});
  const std::string marks = script("marks", cat("touch ", root / "marked", "; cat"));
  on_host(cat("git diff main other > ../break; git diff other main | sed 's/$/\\r/' > ../mend\n",
              "git config filter.own.smudge ", marks, "; cp ", marks, " .git/hooks/post-checkout"));
  EXPECT_TRUE(gives("fail", {"--ref", "other", "--base", "HEAD"}));
  EXPECT_EQ(document::serialize(last["changes"]["production_files"]), R"(["v"])");
  EXPECT_TRUE(gives("fail", {"--patch", root / "break"}));
  EXPECT_TRUE(gives("pass", {"--ref", "other", "--patch", root / "mend"}));
  EXPECT_TRUE(gives("patch-rejected", {"--patch", root / "mend"}));
  EXPECT_TRUE(gives("config-error", {"--ref", "absent"}));
  EXPECT_EQ(review({"--patch", root / "break"}), "fail, broken v");
  EXPECT_EQ(read_file(workspace / "v"), "good\n");
  EXPECT_FALSE(fs::exists(root / "marked"));
}

TEST_P(Reviews, ARefAndASecondWorktreeUseTheSameLayers) {
  const auto manifest = [](const char* more) {
    return cat(R"({"dependencies": {"ms": "2.1.3"}, "scripts": {"test": "node -r ms -e 0)", more,
               "\"}}");
  };
  start_main({{"package.json", manifest("")}});
  branch("other", {{"package.json", manifest(" && true")}});
  ASSERT_TRUE(gives("pass", {"--build"}));
  EXPECT_TRUE(gives("pass", {"--ref", "other"}));
  on_host("git worktree add -q ../second other");
  workspace = root / "second";
  EXPECT_TRUE(gives("pass"));
}

TEST_P(Reviews, ShowATestsWordsAsTextAndACommandThatRunsItAgain) {
  const std::string start =
      "const {test} = require('node:test'); test('other', () => {}); test('::error::\\x1b[2J $(a) "
      "\\'', () => {\n";
  start_main(
      {{"package.json", R"({"scripts": {"test": "node --test"}})"}, {"a.test.js", start + "})"}});
  write("a.test.js", start + "throw new Error('one\\n::add-mask::two ##[error]') })");
  for (const char* subcommand : {"verify", "review"}) {
    const std::string shown = cordon({subcommand}, caller).out;
    EXPECT_TRUE(has(shown, "  at a.test.js:2\n  | one\n  | ::add-mask"));
    EXPECT_TRUE(lacks(shown, "\033"));
    EXPECT_TRUE(lacks(shown, "##["));
    EXPECT_TRUE(none_of(split(shown, '\n'), [](auto line) { return trim(line).starts_with("::"); }))
        << shown;
    EXPECT_TRUE(has(shown, "again: cordon verify -- '--test-name-pattern="));
    EXPECT_EQ(shown.starts_with("fail: 1 test is broken\n"), subcommand[0] == 'r') << shown;
  }
}

}  // namespace
}  // namespace cordon::test
