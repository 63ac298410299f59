// What the real test runners print, when their exit status says nothing.
#include "projects/project.hpp"

namespace cordon::test {
namespace {

/// A suite of one file, in which BODY stands for what its one test does.
struct Suite {
  std::string name;
  std::string command;
  ProjectFiles files;
  std::string fails;
  std::string skips;
  std::string quotes;  ///< It prints the file "quoted".
};

const std::string js_fails = "throw new Error('planted')";
const std::string js_quotes = "process.stdout.write(require('fs').readFileSync('quoted', 'utf8'))";
const std::string py_quotes = "print(open('quoted').read())";
const std::string go_test =
    "package a\nimport (\"os\"; \"testing\")\nvar _ = os.Args\nfunc TestA(t *testing.T) { BODY }\n";

std::vector<Suite> suites() {
  const ProjectFiles node{
      {"a.test.js",
       "require('node:test').describe('s', () => require('node:test').it('a', (t) => { BODY }))"}};
  const ProjectFiles pytest{{"test_a.py", "import pytest\ndef test_a(): BODY\n"}};
  const ProjectFiles go{
      {"go.mod", "module a\ngo 1.18\n"}, {"a_test.go", go_test}, {"b/b.go", "package b\n"}};
  const std::string go_quotes = R"(b, _ := os.ReadFile("quoted"); os.Stdout.Write(b))";
  const ProjectFiles skippable{
      {"a.test.js", "(`BODY` == '' ? it.skip : it)('3 failed logins', () => { BODY })"},
      {"package.json", "{}"}};
  return {
      {"TAP", "node --test --test-reporter=tap", node, js_fails, "t.skip()", js_quotes},
      {"spec", "node --test --test-reporter=spec", node, js_fails, "t.skip()", js_quotes},
      {"Jest", "/tools/node_modules/.bin/jest", skippable, js_fails, "", js_quotes},
      {"Vitest", "/tools/node_modules/.bin/vitest run --globals", skippable, js_fails, "",
       js_quotes},
      {"Mocha", "/tools/node_modules/.bin/mocha a.test.js", skippable, js_fails, "", js_quotes},
      {"unittest",
       "python3 -m unittest",
       {{"test_a.py", "import unittest\nclass T(unittest.TestCase):\n  def test_a(self): BODY\n"}},
       "self.fail()",
       "self.skipTest('')",
       py_quotes},
      {"pytest", "python3 -m pytest -s", pytest, "assert 0", "pytest.skip()", py_quotes},
      {"quiet pytest", "python3 -m pytest -sq", pytest, "assert 0", "pytest.skip()", py_quotes},
      {"silent pytest", "python3 -m pytest -qq", pytest, "assert 0", "pytest.skip()", py_quotes},
      {"Mocha's JSON", "/tools/node_modules/.bin/mocha -R json a.test.js", skippable, js_fails, "",
       js_quotes},
      {"Mocha's XML", "/tools/node_modules/.bin/mocha -R xunit a.test.js", skippable, js_fails, "",
       js_quotes},
      {"Go", "go test -vet=off ./...", go, "t.Fail()", "t.Skip()", go_quotes},
      {"Cargo",
       "cargo test --offline -- --nocapture",
       {{"Cargo.toml", "[package]\nname = 'a'\nversion = '1.0.0'\n"},
        {"src/lib.rs", "#[test] BODY"}},
       "fn a() { panic!() }",
       "#[ignore] fn a() {}",
       R"(fn a() { print!("{}", include_str!("../quoted")) })"},
      {"CTest",
       "cmake -B b && ctest --test-dir b -V",
       {{"CMakeLists.txt",
         "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nenable_testing()\n"
         "add_test(a sh -c \"BODY\")\nset_tests_properties(a PROPERTIES SKIP_RETURN_CODE 77)\n"}},
       "exit 1",
       "exit 77",
       "cat ../quoted"},
      {"Meson",
       "meson setup b && meson test -C b -v",
       {{"meson.build", "project('p')\ntest('a', find_program('sh'), args: ['-c', 'BODY'])\n"}},
       "exit 1",
       "exit 77",
       "cat ../quoted"}};
}

class Runners : public Project {
 protected:
  void write_suite(const Suite& suite, const std::string& body) const {
    for (const auto& [name, text] : suite.files) write(name, replace_all(text, "BODY", body));
  }
  void write_command(const std::string& command, const std::string& more = "") const {
    write(".cordon.yml",
          profile(cat("[", document::serialize(command), "]"), "tests: required\n    " + more));
  }
  const Argv tools{"--mount", CORDON_SOURCE_DIR "/tests/clients:/tools"};
};
INSTANTIATE_TEST_SUITE_P(On, Runners, testing::Values(engine_under_test()), name_of_engine);

TEST_P(Runners, AFailureBehindAPipeFailsAndAQuotedOneDoesNotAndSkippingIsNotRunning) {
  for (const Suite& suite : suites()) {
    SCOPED_TRACE(suite.name);
    start_project({});
    write_command(suite.command + " 2>&1 | tee log");
    write_suite(suite, suite.fails);
    EXPECT_TRUE(gives("fail", tools));
    EXPECT_TRUE(has(detail(), "exited with 0, but a test failed"));
    write("quoted", '\n' + last["commands"].items().at(0)["stdout"]["text"].text());
    write_suite(suite, suite.quotes);
    EXPECT_TRUE(gives("pass", tools));
    write_suite(suite, suite.skips);
    EXPECT_TRUE(gives("no-tests", tools));
  }
}

TEST_P(Runners, OneThatPassesDoesNotHideAnEarlierOneThatFailed) {
  for (const auto& [name, body] : {std::pair("bad", "self.fail()"), {"good", "pass"}}) {
    write(cat(name, ".py"),
          cat("import unittest\nclass T(unittest.TestCase):\n  def test(self): ", body));
    write(cat(name, "/package.json"),
          cat(R"({"version": "1.0.0", "name": ")", name,
              R"(", "scripts": {"test": "cd .. && python3 -m unittest )", name, R"("}})"));
  }
  write("package.json", R"({"workspaces": ["bad", "good"]})");
  write("run.py", "import os\nfor m in 'bad', 'good': os.system(f'pytest -q {m}.py')");
  write("bad.js", js_fails);
  write("Makefile", "test:\n\t-python3 -m unittest bad\n\tpython3 -m unittest good\n");
  for (const char* command :
       {"python3 -m unittest bad; python3 -m unittest good",
        "for m in bad good; do python3 -m unittest $m; done", "npm test --workspaces 2>&1 | cat",
        "make test 2>&1", "python3 run.py", "node --test --test-reporter=dot bad.js | cat",
        "python3 -m pytest bad.py; python3 -m pytest good.py"}) {
    write_command(command);
    EXPECT_TRUE(gives("fail")) << command;
  }
}

TEST_P(Runners, ATestThatPassedOnARetryOrIsMarkedToDoIsNoFailure) {
  write("test_a.py",
        "import os\ndef test_a(): assert os.system('test -e seen || ! touch seen') == 0");
  write_command("pytest || pytest --lf");
  EXPECT_TRUE(gives("pass"));
  write("test_a.py", "def test_a(): assert 0");
  write_command("pytest || pytest --lf | cat");
  EXPECT_TRUE(gives("fail"));
  start_project({});

  write_all({{"package.json", "{}"},
             {"a.js", "let n = 0; it('a', () => { if (!n++) throw new Error('first try') })"},
             {"a.test.js", "jest.retryTimes(1, {logErrorsBeforeRetry: true}); require('./a.js')"},
             {"todo.js",
              "const t = require('node:test'); t('a', () => {}); t('b', {todo: true}, () => { "
              "throw 1 })"}});
  const std::string bin = "/tools/node_modules/.bin/";
  for (const std::string& command :
       {bin + "mocha --retries 1 a.js", bin + "jest", cat("node --test todo.js"),
        cat("node --test --test-reporter=junit todo.js | tee r.xml")}) {
    write_command(command + " 2>&1 | cat", "reports: [r.xml]");
    EXPECT_TRUE(gives("pass", tools)) << command;
  }
}

TEST_P(Runners, AReportDecidesWhereTheOutputSaysNothing) {
  // Without its variable, it stands for a runner that Cordon does not know.
  const std::string run =
      "CORDON_TEST_REPORT= node --test --test-reporter=junit --test-reporter-destination=r.xml";
  write_command(run + " || true", "reports: [r.xml]");
  write("a.test.js", "const t = require('node:test'); t('a', () => { throw 1 }); t('a', () => {})");
  EXPECT_TRUE(gives("fail"));
  EXPECT_TRUE(has(detail(), "the reports name 1 failed test"));
  write_command(run + " || sed -i '$d' r.xml", "reports: [r.xml]");
  EXPECT_TRUE(gives("fail"));
  write("a.test.js", "require('node:test')('a', {skip: true}, () => {})");
  EXPECT_TRUE(gives("no-tests"));
}

TEST_P(Runners, GoWithCoverageAndNoTestsRanNone) {
  write_all(
      {{"go.mod", "module a\ngo 1.18\n"}, {"a.go", "package a\nfunc A() int { return 1 }\n"}});
  write_command("go test -cover ./...");
  EXPECT_TRUE(gives("no-tests"));
  write("a_test.go", replace_all(go_test, "BODY", "t.Fail()"));
  write("z/z_test.go", replace_all(go_test, "BODY", ""));
  write_command("go test -json ./... | cat");
  EXPECT_TRUE(gives("fail"));
}

}  // namespace
}  // namespace cordon::test
