// A Python project's layout: its package manager, its tests and what was installed into it.
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::python {
namespace {

/// unittest runs only the methods of a TestCase, and passes when it finds none.
bool unittest_runs_all_of(const std::string& source) {
  bool has_class = false;
  for (const auto line : split(source, '\n')) {
    if (line.starts_with("def test") || line.starts_with("async def test") ||
        line.starts_with("import pytest") || line.starts_with("from pytest"))
      return false;
    if (!line.starts_with("class ")) continue;
    const bool has_base = contains(line, "(") && !contains_any(line, {"()", "(object)"});
    if (line.starts_with("class Test") && !has_base) return false;
    has_class = has_class || has_base;
  }
  return (has_class && contains(source, "TestCase")) || !contains(source, "def test");
}

/// The folder from which unittest finds all of them, if there is one. It enters only packages.
std::optional<std::string> unittest_start(const Files& files, const Words& tests) {
  if (!all_of(tests, [&](const std::string& path) {
        return base_name(path).starts_with("test") && unittest_runs_all_of(files.text(path));
      }))
    return std::nullopt;
  for (const char* start : {"", "test", "tests", "src"}) {
    const auto is_found = [&](const std::filesystem::path& test) {
      for (auto folder = test.parent_path(); folder != start; folder = folder.parent_path()) {
        if (folder.empty() || !files.has(folder / "__init__.py")) return false;
      }
      return true;
    };
    if (all_of(tests, is_found)) return start;
  }
  return std::nullopt;
}

/// Where the project's packages are, if not in its root.
std::string folder_of_packages(const Files& files) {
  const document::Value pyproject = files.toml("pyproject.toml");
  const document::Value& tool = pyproject["tool"];
  Words named{tool["setuptools"]["package-dir"][""].text(),
              tool["maturin"]["python-source"].text()};
  for (const document::Value& folder : tool["setuptools"]["packages"]["find"]["where"].items())
    named.push_back(folder.text());
  for (const document::Value& package : tool["poetry"]["packages"].items())
    named.push_back(package["from"].text());
  const std::string setup = replace_all(replace_all(files.text("setup.py"), " ", ""), "\"", "'");
  constexpr std::string_view opening = "package_dir={'':'";
  if (const auto at = setup.find(opening); at != std::string::npos) {
    const auto start = at + opening.size();
    named.push_back(setup.substr(start, setup.find('\'', start) - start));
  }
  named.emplace_back("src");
  for (const std::string& name : named) {
    std::string folder = path_from("", name);
    const auto is_in_it = [&](const std::string& path) {
      return is_within(path, folder) && contains(base_name(path), ".py");
    };
    if (!folder.empty() && files.has_folder(folder) && any_of(files.below("").list(), is_in_it))
      return folder;
  }
  return "";
}

bool asks_for_pytest(const Files& files) {
  const auto needed = requirements(files);
  return any_of(needed, [](const auto& r) { return r.name == "pytest"; }) ||
         files.has_any({"pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"}) ||
         contains(files.text("pyproject.toml") + files.text("setup.cfg") + files.text("tox.ini"),
                  "pytest");
}

Words test_files(const Files& files) {
  Words tests;
  for (const std::string& path : files.list()) {
    const auto name = base_name(path);
    const auto top = std::string_view(path).substr(0, path.find('/'));
    const bool is_in_tests = is_one_of(top, {"test", "tests"});
    const bool is_named = name.starts_with("test_") || name.ends_with("_test.py") ||
                          is_one_of(name, {"tests.py", "test.py"}) ||
                          (is_in_tests && name.starts_with("test"));
    if (is_named && name.ends_with(".py") && !top.starts_with('.') &&
        !is_one_of(top, {"docs", "doc", "examples", "vendor", "third_party", "build", "scripts"}) &&
        contains_any(files.text(path), {"def test", "TestCase", "load_tests"}))
      tests.push_back(path);
  }
  return tests;
}

}  // namespace

std::string manager(const Files& files) {
  if (files.has("uv.lock")) return "uv";
  if (files.has("poetry.lock") || contains(files.text("pyproject.toml"), "[tool.poetry"))
    return "Poetry";
  const bool has_manifest = !named("Python")->manifest_in(files).empty();
  return has_manifest || !test_files(files).empty() ? "Python" : "";
}

Suggestion suggest(const Files& files) {
  const Words tests = test_files(files);
  const auto start = asks_for_pytest(files) ? std::nullopt : unittest_start(files, tests);
  Suggestion made{.programs = {"python3"}, .has_runner = true};
  made.is_a_guess = !files.has_any({"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini",
                                    "requirements.txt", "requirements-dev.txt", "Pipfile"});
  std::string runner = "pytest --junitxml=build-cordon/pytest.xml";
  if (start) {
    runner = cat("unittest discover", start->empty() ? "" : " -s ", *start);
  } else {
    made.reports = {"build-cordon/pytest.xml"};
    // pytest passes over these names unless it is given them.
    const auto is_overlooked = [](const std::string& path) {
      return !base_name(path).starts_with("test_") && !path.ends_with("_test.py");
    };
    const std::string settings = files.text("pyproject.toml") + files.text("setup.cfg") +
                                 files.text("tox.ini") + files.text("pytest.ini");
    if (any_of(tests, is_overlooked) && !contains(settings, "python_files"))
      runner += " -o 'python_files=test*.py *_test.py'";
    for (const std::string& folder : files.left_out()) runner += " --ignore=" + shell_word(folder);
  }
  const std::string folder = folder_of_packages(files);
  made.commands = {cat(folder.empty() ? "" : cat("PYTHONPATH=", shell_word(folder), " "),
                       "python3 -m ", runner)};
  // Only Django's own runner sets up its settings and its database.
  if (contains(files.text("manage.py"), "django") && !asks_for_pytest(files)) {
    made.commands = {"python3 manage.py test"};
    made.reports.clear();
  }
  if (tests.empty() && !files.has_any({"pytest.ini", "conftest.py", "tests/conftest.py"}))
    made.no_tests = "no Python test was found";
  return made;
}

}  // namespace cordon::ecosystems::python
