// The config of a repository that has none.
#include "environment/resolve.hpp"
#include "project/config.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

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
      {{{"Makefile", "release:\ntest:"}}, "commands:\n      # From Makefile\n      - make test"},
      {{{"Makefile", "app: app.o\ntest:"}},
       "- make\n    commands:\n      # From Makefile\n      - make test"},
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
      {{{"pom.xml", "<project/>"}}, "--offline test"},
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
