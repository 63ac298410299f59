// What is read from commands and manifests without running anything.
#include "base/text/version.hpp"
#include "ecosystems/python/python.hpp"
#include "environment/resolve.hpp"
#include "project/config.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

/// Each call as FOLDER:PROGRAM, with "!" if the command cannot pass without it and "?" if it may
/// be skipped.
std::string calls_of(std::string_view script) {
  Argv found;
  for (const ecosystems::Call& call : ecosystems::find_calls(script))
    found.push_back(cat(call.folder, ":", call.program(),
                        call.is_conditional ? "?"
                        : call.is_vital     ? "!"
                                            : ""));
  return join(found, " ");
}

TEST(Calls, OnlyWhatIsPlainCounts) {
  EXPECT_EQ(calls_of("A=1 env B='x y' make -j \"$(nproc)\" 2>&1 > log # node"), ":make!");
  EXPECT_EQ(calls_of("cd web && npm test && cd ../api && go test"), "web:npm! api:go!");
  EXPECT_EQ(calls_of("a; b | c\nd"), ":a :b :c :d!");
  EXPECT_EQ(calls_of("set -e; a && b\nc | d\ne || f"), ":set! :a :b! :c :d! :e? :f?");
  EXPECT_EQ(calls_of("a && b || c"), ":a? :b? :c?");
  EXPECT_EQ(calls_of(". venv/bin/activate; pytest"), ":.? :pytest?");
  EXPECT_EQ(calls_of("PATH=bin:$PATH tool"), ":tool?");
  EXPECT_EQ(calls_of("$RUNNER test"), "");
  EXPECT_EQ(calls_of("cat <<E\nabsent\nE"), ":cat!");
}

TEST(Versions, ReadsTheRangesOfEachEcosystem) {
  for (const char* range : {"^18", ">=16 <19", "14 || 18.x", "~18.4", "v18.4", "16 - 20",
                            ">= 3.9, != 18.5.*", "~=18.2", "*"})
    EXPECT_EQ(satisfies("18.4.2", range, Dialect::semver), true) << range;
  for (const char* range : {"^20", ">18", "<18.4", "~18.3", "!=18.4.*", "18.40", "~=18.3.0"})
    EXPECT_EQ(satisfies("18.4.2", range, Dialect::semver), false) << range;
  for (const char* range : {"lts/iron", "stable", "workspace:*", "github:a/b"})
    EXPECT_FALSE(violates("18.4.2", range, Dialect::semver)) << range;
  for (const char* range : {">18", "!=18", "==18.*", "==18.4.2.0", "~=18.2", "^18.1", "18.4"})
    EXPECT_EQ(satisfies("18.4.2", range, Dialect::pep440), true) << range;
  for (const char* range : {"<=18.4", "==18.4", "==18.4.2rc1", ">18.4.2", ">=3, <18"})
    EXPECT_EQ(satisfies("18.4.2", range, Dialect::pep440), false) << range;
  EXPECT_EQ(find_version("go version go1.22.3 linux/amd64"), "1.22.3");
}

TEST(PythonMarkers, HoldOnlyWhenThatIsSure) {
  using ecosystems::python::marker_holds;
  EXPECT_TRUE(marker_holds("python_version >= '3.9' and sys_platform != \"win32\"", "3.11.2"));
  EXPECT_FALSE(marker_holds("python_version < '3.11' or os_name == 'nt'", "3.11.2"));
  EXPECT_FALSE(marker_holds("platform_machine == 'x86_64'", "3.11.2"));
}

using Drafts = Fixture;

TEST_F(Drafts, ReachTheTests) {
  const std::string unit = "import unittest\nclass T(unittest.TestCase):\n  def test(self): pass\n";
  const std::string tested = R"({"scripts": {"test": "a"}})";
  const std::pair<std::map<std::string, std::string>, std::string> cases[] = {
      {{{"package.json", R"({"workspaces": ["a"]})"}, {"a/package.json", tested}},
       "npm run test -w a"},
      {{{"package.json", "\xEF\xBB\xBF" + tested + "\r\n"}, {"yarn.lock", ""}}, "- yarn test"},
      {{{"package.json", R"({"workspaces": ["*"]})"},
        {"a/package.json", tested},
        {"b/package.json", R"({"scripts": {"test:unit": "a"}})"}},
       "npm run test -w a\n      - npm run test:unit -w b"},
      {{{"package.json", R"({"workspaces": ["*"]})"},
        {"a/package.json", R"({"scripts": {"build": "a"}, "dependencies": {"b": "*"}})"},
        {"b/package.json", R"({"name": "b", "scripts": {"build": "a"}})"}},
       "npm run build -w b -w a"},
      {{{"setup.py", ""}, {"test_a.py", "class TestA(Base):\n  def test(self): pass"}},
       "-m pytest"},
      {{{"setup.py", "setup(package_dir={'': 'lib'})"}, {"lib/test_a.py", unit}}, "PYTHONPATH=lib"},
      {{{"manage.py", "import django"}, {"app/tests.py", unit}}, "python3 manage.py test"},
      {{{"pyproject.toml", ""}, {"test_a.py", unit}, {"Cargo.toml", ""}}, "requires: [python3]\n"},
      {{{"Makefile", "release:\ntest:"}}, "commands:\n      - make test"},
      {{{"Makefile", "app: app.o\ntest:"}}, "- make\n      - make test"},
      {{{"CMakeLists.txt", ""}, {"apart/CMakeLists.txt", "enable_testing()"}}, "tests: none"},
      {{{"package.json", "{}"}}, "nothing was tested"},
      {{{"setup.py", ""}, {"tests/test_a.py", "def test(): pass"}}, "-m pytest"},
      {{{"setup.py", ""}, {"test/test_a.py", unit}}, "unittest discover -s test"},
      {{{"setup.py", ""}, {"requirements-test.txt", "pytest"}},
       "requirements: [requirements-test.txt]"},
      {{{"requirements.txt", "a"}, {"conftest.py", ""}}, "-m pytest"},
      {{{"setup.py", ""}, {"tests/test_a.py", unit}, {"tests/unit/test_b.py", unit}}, "-m pytest"},
      {{{"pyproject.toml", ""}, {"Makefile", "test:"}}, "make test"},
      {{{"Makefile", "lint test: all"}}, "make test"},
      {{{"Makefile", ".PHONY: all check\r\ninclude rules.mk"}}, "make check"},
      {{{"Makefile", "test := 1\n# test: old"}}, "tests: none"},
      {{{"package.json", "{}"}, {"Makefile", "test:"}}, "make test"},
      {{{"go.mod", ""}, {"a_test.go", ""}, {"Makefile", "test:"}}, "'make test' is left out"},
      {{{"go.work", "use (\n\t./a\n\t./b // old\n)\n"}, {"a/a_test.go", ""}},
       "go test ./a/... ./b/..."},
      {{{"Cargo.toml", ""}}, "cargo test --workspace"},
      {{{"CMakeLists.txt", "include(CTest)"}}, "--no-tests=error"},
      {{{"pom.xml", "<project/>"}}, "surefire-reports"},
      {{{"build.gradle.kts", ""}}, "gradle --offline"}};
  for (const auto& [files, expected] : cases) {
    fs::remove_all(workspace);
    for (const auto& [name, content] : files) write(name, content);
    const auto draft = environment::draft(environment::read_facts({.workspace = workspace}, {}));
    const std::string text = project::to_yaml(draft.config, draft.remarks);
    EXPECT_TRUE(has(text + join(draft.notes, "\n"), expected));
    EXPECT_EQ(project::parse_config(text).profiles.at(0).env.at("CI"), "1");
  }
}

TEST_F(Drafts, PythonsRequirementsAreFoundInEachKindOfManifest) {
  write("pyproject.toml", R"([project]
name = "own"
optional-dependencies = {test = ["own[yaml]"], yaml = ["a", "own[test]"], other = ["unused"]}
[dependency-groups]
test = [{include-group = "base"}]
base = ["b", {include-group = "test"}]
[tool.setuptools.dynamic]
dependencies = {file = ["needs.in"]})");
  write("needs.in", "c");
  write("setup.py", "install_requires=[ # why\n 'd', # so\n 'e'], extras_require={'test': ['f']}");
  write("Pipfile", "[packages]\ng = '*'\n");
  std::set<std::string> names;
  for (const auto& found : ecosystems::python::requirements(project::Files(workspace)))
    names.insert(found.name);
  EXPECT_EQ(join(names, ""), "abcdefg");
}

TEST_F(Drafts, KeepAFoldersNameAsText) {
  write("package.json", R"({"workspaces": ["*"]})");
  write("a: #$(b)/package.json", R"({"scripts": {"test": "a"}})");
  const auto draft = environment::draft(environment::read_facts({.workspace = workspace}, {}));
  const std::string text = project::to_yaml(draft.config, draft.remarks);
  EXPECT_EQ(project::parse_config(text).profiles.at(0).commands.at(0).run,
            "npm run test -w 'a: #$(b)'");
}

}  // namespace
}  // namespace cordon::test
