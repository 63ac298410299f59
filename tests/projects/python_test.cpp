// pip, uv and Poetry, and the two test runners.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

std::string greet_test(const std::string& version) {
  return cat("import greet, unittest\nclass T(unittest.TestCase):\n",
             "  def test(self): self.assertEqual(greet.VERSION, '", version, "')\n");
}

TEST_P(AnyEngineProject, AFailingPytestFileThatImportsMockFailsAndIsNamed) {
  write_all(
      {{"pyproject.toml", ""},
       {"tests/test_a.py",
        "from unittest import mock\ndef test_good(): pass\ndef test_bad(): assert 1 == 2\n"}});
  EXPECT_TRUE(gives("fail", drafted + Argv{"--junit", root / "junit.xml"}));
  EXPECT_EQ(last["tests"]["total"].text(), "2");
  EXPECT_EQ(last["tests"]["failures"].items().at(0)["name"].text(), "test_bad");
  EXPECT_TRUE(has(read_file(root / "junit.xml"), R"(name="test_good")"));
  EXPECT_TRUE(has(detail(), "assert 1 == 2"));
}

TEST_P(AnyEngineProject, ARunnerThatRanNoTestIsNoPassWhereTestsAreRequired) {
  write("test_a.py", "");
  for (const char* runner : {"[python3 -m unittest]", "[python3 -m pytest]"}) {
    write(".cordon.yml", profile(runner, "tests: required"));
    EXPECT_TRUE(gives("no-tests")) << runner;
  }
  write(".cordon.yml", profile("['python3 -m unittest || test $? = 5']"));
  EXPECT_TRUE(gives("pass"));
  EXPECT_TRUE(has(warnings(), "ran no test"));
  // The words alone do not take a failure away.
  write(".cordon.yml", profile("['echo Ran 0 tests in 0s; exit 1']", "tests: required"));
  EXPECT_TRUE(gives("fail"));
  write(".cordon.yml",
        profile("['echo No tests found, exiting with code 0; exit 1']", "tests: required"));
  EXPECT_TRUE(gives("fail"));
  write(".cordon.yml", profile("[python3 -m pytest]", "tests: required"));
  for (const char* skipped : {"pytest.importorskip('absent')", "def test(): pytest.skip()"}) {
    write("test_a.py", cat("import pytest\n", skipped));
    EXPECT_TRUE(gives("no-tests")) << skipped;
  }
  write(".cordon.yml", profile("[python3 -m nose2]"));
  EXPECT_TRUE(gives("tool-missing"));
}

TEST_P(AnyEngineProject, EachPythonManagerLeadsFromAFreshCloneToATrueVerdict) {
  const PackageSource source(root);
  caller.env.insert({{"PIP_INDEX_URL", source.url("pip/")},
                     {"PIP_CERT", source.certificate},
                     {"UV_DEFAULT_INDEX", source.url("pip/")},
                     {"UV_CACHE_DIR", root / "uv"},
                     {"POETRY_CACHE_DIR", root / "poetry"},
                     {"SSL_CERT_FILE", source.certificate},
                     {"REQUESTS_CA_BUNDLE", source.certificate}});
  put_on_path(CORDON_BINARY_DIR "/conda/tools/bin");
  const bool has_uv = fs::exists(CORDON_BINARY_DIR "/conda/tools/bin/uv");
  const std::tuple<const char*, std::string, const char*> managers[] = {
      {"requirements.txt", "greet==VERSION\n", "true"},
      {"pyproject.toml",
       "[project]\nname = 'p'\nversion = '1'\nrequires-python = '>=3.8'\n"
       "dependencies = ['greet==VERSION']\n",
       "uv lock"},
      {"pyproject.toml",
       cat("[tool.poetry]\nname = 'p'\nversion = '1'\ndescription = ''\nauthors = []\n"
           "[tool.poetry.dependencies]\npython = '^3.8'\ngreet = 'VERSION'\n"
           "[[tool.poetry.source]]\nname = 'own'\ndefault = true\nurl = '",
           source.url("pip/"), "'\n"),
       "POETRY_VIRTUALENVS_CREATE=false poetry lock"}};
  for (const auto& [manifest, text, lock] : managers) {
    SCOPED_TRACE(lock);
    if (contains(lock, "uv") && !has_uv) continue;
    start_project({{".gitignore", ".venv\n"}, {"test_greet.py", greet_test("1.0.0")}});
    for (const char* version : {"1.0.1", "1.0.0"}) {
      write(manifest, replace_all(text, "VERSION", version));
      on_host(lock);
      commit();
    }
    ASSERT_TRUE(gives("dependencies-missing", drafted));
    follow_advice();
    EXPECT_TRUE(gives("pass", drafted));
    write("test_greet.py", greet_test("planted"));
    EXPECT_TRUE(gives("fail", drafted));
    on_host("git checkout -q -f HEAD~");
    EXPECT_TRUE(gives("dependency-drift", drafted));
  }
  if (!has_uv) GTEST_SKIP() << "uv was left out: it comes from conda-forge, through micromamba";
}

TEST_P(AnyEngineProject, APinForAnotherPythonIsNoDrift) {
  write_all({{".gitignore", ".venv\n*.so\n"},
             {"requirements.txt", "a==1.0; python_version < '3'\n"},
             {"own/__init__.py", ""},
             {"own/built.so", ""},
             {".cordon.yml", profile("[python3 -c 1, test -e own/built.so]")}});
  commit();
  on_host(
      "python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; mkdir a-2.0.dist-info");
  EXPECT_TRUE(gives("pass"));
}

TEST_P(Project, AVirtualEnvironmentsScriptsAndEditableInstallsUseTheCopy) {
  write_all({{".gitignore", ".venv\n"}, {"lib/own.py", "WHERE = 'host'\n"}});
  commit();
  on_host(R"(python3 -m venv --without-pip .venv
echo "$PWD/lib" > "$(echo .venv/lib/*/site-packages)/own.pth"
printf '#!%s\nimport own; print(own.WHERE)\n' "$PWD/.venv/bin/python3" > .venv/bin/tool
chmod +x .venv/bin/tool)");
  write(".cordon.yml", profile(R"(["sed -i s/host/copy/ lib/own.py", tool])"));
  ASSERT_TRUE(gives("pass"));
  EXPECT_EQ(last["commands"].items().at(1)["stdout"]["text"].text(), "copy\n");
}

TEST_P(AnyEngineProject, ACopyOfASiblingIsDeclaredByItsPathAndMustNotBeOld) {
  const std::string site = on_host(
      "/usr/bin/python3 -m venv --without-pip app/.venv && printf %s "
      "app/.venv/lib/*/site-packages");
  write_all({{".gitignore", ".venv\n"},
             {"lib/pyproject.toml", "[project]\nname = 'own'\n"},
             {"lib/src/greet/__init__.py", "VERSION = '1'"},
             {"app/requirements.txt", "../lib\n"},
             {"app/test_a.py", greet_test("1")},
             {site + "/greet/__init__.py", "VERSION = '1'"},
             {site + "/own-1.dist-info/RECORD", "greet/__init__.py,,\n"},
             {site + "/own-1.dist-info/direct_url.json",
              cat(R"({"dir_info": {}, "url": "file://)", workspace / "lib", "\"}")}});
  commit();
  EXPECT_TRUE(gives("pass"));
  write("lib/src/greet/__init__.py", "this is not Python(");
  EXPECT_TRUE(gives("dependency-drift"));
  EXPECT_TRUE(has(detail(), "install -e ./../lib' in 'app'"));
}

TEST_P(AnyEngineProject, PytestsReportIsNoFailureInAReadOnlyWorkspace) {
  write_all({{"requirements.txt", ""}, {"test_a.py", "def test_a(): pass"}});
  EXPECT_TRUE(gives("pass", {"--mode", "read-only"}));
  ASSERT_EQ(cordon({"init"}, caller).status, 0);
  EXPECT_TRUE(gives("pass", {"--mode", "read-only"}));
  write(".cordon.yml", profile("[python3 -m pytest --junitxml=out/r.xml]", "reports: [out/r.xml]"));
  EXPECT_TRUE(gives("dependencies-missing", {"--mode", "read-only"}));
  EXPECT_TRUE(has(detail(), "--mode scratch"));
}

}  // namespace
}  // namespace cordon::test
