// Each real runner names its tests, with no setting.
#include "projects/project.hpp"

namespace cordon::test {
namespace {

/// Its tests are called good, bad and later, and the second fails with "planted".
struct NamedSuite {
  std::string command;
  ProjectFiles files;
  std::string place;          ///< Of the failure, where its runner tells that.
  bool can_be_chosen = true;  ///< By arguments.
  std::string own_report{};   ///< A word of the project's own reporter.
};

const std::string js_suite =
    "describe('s', () => { it('good', () => {}); it.skip('later', () => {}); it('bad', () => {\n"
    "throw new Error('planted') }) })";
const std::string unittest_suite =
    "import unittest\nclass T(unittest.TestCase):\n  def test_good(self): pass\n"
    "  def test_bad(self): self.fail('planted')\n  def test_later(self): self.skipTest('')\n";
const std::string js_tools = "/tools/node_modules/.bin/";

class Named : public Project {
 protected:
  std::string outcomes() const {
    std::set<std::string> all;
    for (const document::Value& test : last["tests"]["cases"].items()) {
      const std::string name = lowercase(test["name"].text());
      for (const char* word : {"good", "bad", "later"}) {
        if (name.ends_with(word)) all.insert(cat(word, ' ', test["outcome"].text()));
      }
    }
    return cat(last["tests"]["cases"].items().size(), ": ", join(all, ", "));
  }

  void expect_names(const NamedSuite& suite, Argv options = {}) {
    SCOPED_TRACE(suite.command);
    options = options + Argv{"--mount", CORDON_SOURCE_DIR "/tests/clients:/tools"};
    start_project(suite.files);
    write(".cordon.yml", profile(cat('[', document::serialize(suite.command), ']')));
    ASSERT_TRUE(gives("fail", options));
    ASSERT_EQ(outcomes(), "3: bad failed, good passed, later skipped") << detail();
    EXPECT_TRUE(has(document::serialize(last["commands"]), suite.own_report));
    const document::Value failure = last["tests"]["failures"].items().at(0);
    EXPECT_TRUE(has(failure["message"].text(), "planted"));
    EXPECT_EQ(cat(failure["file"].text(), suite.place.empty() ? "" : ":", failure["line"].text()),
              suite.place);
    const Argv arguments = mapped(failure["arguments"].items(), &document::Value::text);
    ASSERT_EQ(!arguments.empty(), suite.can_be_chosen);
    if (arguments.empty()) return;
    ASSERT_TRUE(gives("fail", options + Argv{"--"} + arguments));
    EXPECT_TRUE(has(outcomes(), "bad failed"));
    EXPECT_TRUE(lacks(outcomes(), "good passed"));
  }
};

using NamedSlowly = Named;
INSTANTIATE_TEST_SUITE_P(On, Named, testing::Values(engine_under_test()), name_of_engine);
INSTANTIATE_TEST_SUITE_P(On, NamedSlowly, testing::Values(engine_under_test()), name_of_engine);

TEST_P(Named, ByNodesRunnersBesideTheirOwnReporters) {
  expect_names({"node --test --test-reporter=dot",
                {{"a.test.js", "const {describe, it} = require('node:test');" + js_suite}},
                "a.test.js:2"});
  expect_names(
      {"npm test",
       {{"a.test.js", js_suite},
        {"own.js", "module.exports = class { onRunComplete() { console.log('own words') } }"},
        {"package.json",
         cat(R"({"jest": {"reporters": ["./own.js"]}, "scripts": {"test": "NODE_OPTIONS=--no-warnings )",
             js_tools, "jest\"}}")}},
       "a.test.js:2",
       true,
       "own words"});
  expect_names(
      {js_tools + "vitest run",
       {{"a.test.js", js_suite},
        {"vitest.config.mjs", "export default {test: {globals: true, reporters: ['tap']}}"}},
       "a.test.js:2",
       true,
       "TAP version"});
  expect_names({js_tools + "mocha -R xunit --parallel -j 2 a.test.js",
                {{"a.test.js", js_suite}},
                "a.test.js:2",
                true,
                "<testsuite"});
}

TEST_P(Named, ByPythonsRunnersBehindMakeAndTox) {
  expect_names(
      {"PYTHONPATH=src python3 -m pytest -q", {{"test_a.py", unittest_suite}}, "test_a.py:4"});
  expect_names(
      {"make test",
       {{"test_a.py", unittest_suite}, {"Makefile", "test:\n\tpython3 -m unittest 2> /dev/null\n"}},
       "test_a.py:4",
       false});
  expect_names(
      {"tox",
       {{"test_a.py", unittest_suite},
        {"tox.ini", "[tox]\nskipsdist = true\n[testenv]\ncommands = python -m unittest\n"}},
       "test_a.py:4",
       false});
  expect_names({"python3 -m django test --settings=own",
                {{"test_a.py", unittest_suite}, {"own.py", "SECRET_KEY = 'a'"}},
                "test_a.py:4"});
}

TEST_P(Named, ByRubysAndPhpsRunners) {
  expect_names(
      {"rspec",
       {{".rspec", "--format documentation"},
        {"spec/a_spec.rb",
         "describe 's' do\nit('good') {}\nit('bad') { raise 'planted' }\nxit('later') {}\nend\n"}},
       "spec/a_spec.rb:3",
       true,
       "bad (FAILED"});
  expect_names({"ruby test_a.rb",
                {{"test_a.rb",
                  "require 'minitest/autorun'\nclass T < Minitest::Test\ndef test_good() end\n"
                  "def test_bad() flunk 'planted' end\ndef test_later() skip end\nend\n"}},
                "test_a.rb:4"});
  ProjectFiles php{{"tests/ATest.php",
                    "<?php class ATest extends PHPUnit\\Framework\\TestCase {\nfunction testGood() "
                    "{ $this->assertTrue(true); }\n"
                    "function testBad() { $this->fail('planted'); }\nfunction testLater() { "
                    "$this->markTestSkipped(); } }\n"}};
  expect_names({"phpunit tests", php, "tests/ATest.php:3"});
  php["phpunit.xml"] = R"(<phpunit><logging><junit outputFile="own.xml"/></logging></phpunit>)";
  expect_names({"phpunit tests; cat own.xml", php, "tests/ATest.php:3", false, "<testcase"});
}

TEST_P(Named, AndARunnerThatATestStartsIsNoneOfThem) {
  write_all({{"inner.py", unittest_suite},
             {"test_a.py",
              "import os, subprocess\ndef test_good():\n"
              "  assert subprocess.call(['python3', '-m', 'unittest', 'inner'], "
              "stderr=subprocess.DEVNULL) == 1\n"
              "  assert 'PYTHONPATH' not in os.environ\n"},
             {".cordon.yml", profile("[pytest test_a.py | cat]")}});
  EXPECT_TRUE(gives("pass"));
  EXPECT_EQ(outcomes(), "1: good passed");
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nenable_testing()\n"
        "add_test(good python3 -m unittest discover -s .. -p inner.py)\nset_tests_properties(good "
        "PROPERTIES WILL_FAIL ON)\n");
  write(".cordon.yml", profile("[cmake -B b && ctest --test-dir b | cat]"));
  EXPECT_TRUE(gives("pass"));
}

TEST_P(Named, AndNodeStartsWithoutAHomeOrWithItsPermissionModel) {
  write("a.test.js", "require('node:test')('good', () => {})");
  const bool is_stable = on_host("node --permission -e 0 2>&1 || true").empty();
  write(".cordon.yml", profile(cat("[find ~ -mindepth 1 -delete, node --test, node --",
                                   is_stable ? "" : "experimental-", "permission -e 0]")));
  EXPECT_TRUE(gives("pass"));
  EXPECT_EQ(outcomes(), "1: good passed");
}

TEST_P(Named, AndARunnerThatFindsNoneHasRunNone) {
  write("package.json", "{}");
  for (const std::string& command : {cat("pytest"), js_tools + "jest", js_tools + "vitest run",
                                     js_tools + "vitest run --passWithNoTests"}) {
    write(".cordon.yml", profile(cat('[', command, ']'), "tests: required"));
    EXPECT_TRUE(gives("no-tests", {"--mount", CORDON_SOURCE_DIR "/tests/clients:/tools"}))
        << command;
  }
}

TEST_P(NamedSlowly, ByTheRunnersOfCompiledLanguages) {
  expect_names({"go test -vet=off ./...",
                {{"go.mod", "module a\ngo 1.18\n"},
                 {"b/a_test.go",
                  "package a\nimport \"testing\"\nfunc TestGood(t *testing.T) {}\n"
                  "func TestBad(t *testing.T) { t.Fatal(\"planted\") }\nfunc TestLater(t "
                  "*testing.T) { t.Skip() }\n"}},
                "b/a_test.go:4"});
  expect_names({"cargo test --offline",
                {{"Cargo.toml", "[package]\nname = 'a'\nversion = '1.0.0'\n"},
                 {"src/lib.rs",
                  "#[test] fn good() {}\n#[test] fn bad() { panic!(\"planted\") }\n#[test] "
                  "#[ignore] fn later() {}\n"}},
                "src/lib.rs:2"});
  expect_names({"c++ a_test.cc -lgtest -lgtest_main && ./a.out",
                {{"a_test.cc",
                  "#include <gtest/gtest.h>\nTEST(S, good) {}\nTEST(S, bad) { FAIL() << "
                  "\"planted\"; }\nTEST(S, later) { GTEST_SKIP(); }\n"}},
                "a_test.cc:3"});
  ProjectFiles programs{
      {"good", "true"},
      {"bad", "echo planted; exit 1"},
      {"later", "exit 77"},
      {"CMakeLists.txt",
       "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nenable_testing()\nforeach(t good "
       "bad later)\n"
       "add_test(${t} sh ../${t})\nendforeach()\nset_tests_properties(later PROPERTIES "
       "SKIP_RETURN_CODE 77)\n"},
      {"meson.build",
       "project('p')\nforeach t : ['good', 'bad', 'later']\ntest(t, find_program('sh'), args: "
       "['../' + t])\nendforeach\n"},
      {"configure.ac",
       "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"},
      {"Makefile.am", "TESTS = good bad later\nLOG_COMPILER = sh\n"}};
  expect_names({"cmake -B b && ctest --test-dir b", programs});
  expect_names({"meson setup b && meson test -C b", programs});
  expect_names({"autoreconf -i && ./configure && make check", programs, "", false});
}

TEST_P(NamedSlowly, ByTapeBunAndDeno) {
  const Argv building{"--build"};
  expect_names({"node a.js",
                {{"package.json", R"({"devDependencies": {"tape": "5.9.0"}})"},
                 {"a.js",
                  "require('tape')('s', (t) => { t.pass('good'); "
                  "t.skip('later');\nt.equal('planted', 1, 'bad'); t.end() })"}},
                "a.js:2",
                false},
               building);
  expect_names({"bun test", {{"a.test.js", js_suite}}, "a.test.js:2"}, building);
  expect_names({"deno test",
                {{"a.test.js",
                  "Deno.test('good', () => {}); Deno.test.ignore('later', () => {}); "
                  "Deno.test('bad', () => {\nthrow new Error('planted') })"}},
                "a.test.js:2"},
               building);
}

// NuGet's runners cannot be reached, so the SDK's own test platform gets an adapter from here.
TEST_P(NamedSlowly, ByDotnet) {
  expect_names(
      {"dotnet test",
       {{"global.json", R"({"sdk": {"version": "8.0.100", "rollForward": "latestFeature"}})"},
        {"nuget.config",
         "<configuration><packageSources><clear/></packageSources></configuration>"},
        {"Own.TestAdapter.csproj",
         R"(<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net8.0</TargetFramework>
<IsTestProject>true</IsTestProject><GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles></PropertyGroup>
<ItemGroup><Reference Include="$(MSBuildExtensionsPath)/Microsoft.VisualStudio.TestPlatform.ObjectModel.dll"/>
<Reference Include="$(MSBuildExtensionsPath)/testhost.dll"/></ItemGroup></Project>)"},
        {"Own.cs",
         R"(using System.Collections.Generic; using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter; using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
[FileExtension(".dll"), DefaultExecutorUri("executor://own"), ExtensionUri("executor://own")]
public class Own : ITestDiscoverer, ITestExecutor {
  public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink d) {}
  public void Cancel() {}
  public void RunTests(IEnumerable<TestCase> t, IRunContext c, IFrameworkHandle h) {}
  public void RunTests(IEnumerable<string> files, IRunContext c, IFrameworkHandle h) {
    foreach (var file in files)
      foreach (var (name, outcome) in new[] {("Good", TestOutcome.Passed), ("Bad", TestOutcome.Failed), ("Later", TestOutcome.Skipped)})
        if (c.GetTestCaseFilter(null, _ => null)?.TestCaseFilterValue.EndsWith(name) != false)
          h.RecordResult(new TestResult(new TestCase("Own." + name, new System.Uri("executor://own"), file)) {
            Outcome = outcome, ErrorMessage = "planted", ErrorStackTrace = "at Own in /workspace/Own.cs:line 9"});
  }
})"}},
       "Own.cs:9"},
      {"--build"});
}

}  // namespace
}  // namespace cordon::test
