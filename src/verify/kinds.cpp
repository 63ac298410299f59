#include "verify/kinds.hpp"

#include "json/value.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::verification {
namespace {

using project::Files;
using Names = std::vector<std::string>;

std::string text_of(const Files& files, const Names& names) {
  std::string text;
  for (const std::string& name : names)
    text += '\n' + decode_text_file(files.read(name).value_or(""));
  return text;
}

Names present(const Files& files, Names names) {
  std::erase_if(names, [&](const std::string& name) { return !files.has(name); });
  return names;
}

bool has_any(const Files& files, Names names) {
  return !present(files, std::move(names)).empty();
}

Kind cmake_kind(const Files& files) {
  const bool has_tests =
      contains_any(lowercase(text_of(files, {"CMakeLists.txt"})), {"enable_testing", "ctest"});
  Kind kind{"CMake",
            {"cmake -S . -B build-cordon", "cmake --build build-cordon --parallel \"$(nproc)\"",
             cat("ctest --test-dir build-cordon --output-on-failure",
                 has_tests ? " --no-tests=error" : "")},
            {"cmake", "ctest", "make", "cc", "c++"}};
  if (!has_tests) kind.no_tests = "CMakeLists.txt does not enable testing";
  return kind;
}

/// Among the targets of a rule, or those that .PHONY declares, as for a rule in an included file.
bool has_target(std::string_view makefile, std::string_view target) {
  for (auto line : split(makefile, '\n')) {
    line = line.substr(0, line.find('#'));
    const auto colon = line.find(':');
    if (line.starts_with('\t') || colon == std::string_view::npos ||
        contains(line.substr(0, colon + 3), "="))
      continue;
    const auto names = split(
        trim(line.starts_with(".PHONY") ? line.substr(colon + 1) : line.substr(0, colon)), ' ');
    if (std::find(names.begin(), names.end(), target) != names.end()) return true;
  }
  return false;
}

Kind make_kind(const Files& files) {
  Kind kind{"Make", {"make"}, {"make"}};
  const std::string rules = text_of(files, {"GNUmakefile", "makefile", "Makefile"});
  if (has_target(rules, "test")) {
    kind.commands.emplace_back("make test");
  } else if (has_target(rules, "check")) {
    kind.commands.emplace_back("make check");
  } else {
    kind.no_tests = "no target 'test' or 'check' was found in the Makefile";
  }
  if (contains_any(rules, {".c", "$(CC)"})) kind.tools.emplace_back("cc");
  if (contains_any(rules, {".cpp", ".cc", "$(CXX)"})) kind.tools.emplace_back("c++");
  return kind;
}

Kind npm_kind(const Files& files) {
  const json::Value package =
      json::parse(text_of(files, {"package.json"}), json::Comments::refuse, json::Duplicates::keep);
  const json::Value& scripts = package["scripts"];
  const bool has_workspaces = package.find("workspaces") != nullptr;
  Kind kind{
      "npm", {}, {"node", "npm"}, has_any(files, {"package-lock.json", "npm-shrinkwrap.json"})};
  if (scripts.find("build") != nullptr) {
    kind.commands.emplace_back("npm run build");
  } else if (has_workspaces) {
    kind.commands.emplace_back("npm run build --workspaces --if-present");
  }
  if (scripts.find("test") != nullptr && !contains(scripts["test"].text(), "no test specified")) {
    kind.commands.emplace_back("npm test");
  } else if (has_workspaces) {
    kind.commands.emplace_back("npm test --workspaces --if-present");
  } else {
    if (kind.commands.empty()) kind.commands.emplace_back("node --test");
    kind.no_tests = "package.json has no test script";
  }
  return kind;
}

Names python_tests(const Files& files) {
  Names tests = files.list({"test", "tests"});
  std::erase_if(tests, [](const std::string& path) {
    return !base_name(path).starts_with("test") || !path.ends_with(".py");
  });
  return tests;
}

/// The folder from which unittest finds all of them, if there is one. It enters only packages.
std::optional<std::string> unittest_start(const Files& files, const Names& tests) {
  for (const char* start : {"", "test", "tests"}) {
    const auto is_found = [&](const std::filesystem::path& test) {
      for (auto folder = test.parent_path(); folder != start; folder = folder.parent_path()) {
        if (folder.empty() || !files.has(folder / "__init__.py")) return false;
      }
      return contains(text_of(files, {test}), "unittest");
    };
    if (!tests.empty() && std::all_of(tests.begin(), tests.end(), is_found)) return start;
  }
  return std::nullopt;
}

Kind python_kind(const Files& files) {
  const Names usual = present(files, {"requirements.txt", "requirements-dev.txt"});
  Names requirements = usual;
  append(requirements,
         present(files, {"requirements-test.txt", "requirements_test.txt", "requirements_dev.txt",
                         "test-requirements.txt", "dev-requirements.txt", "requirements/test.txt",
                         "requirements/dev.txt"}));
  const bool requires_pytest = contains(text_of(files, requirements), "pytest");
  // unittest passes when it finds no test, so it is chosen only on evidence.
  const auto start = unittest_start(files, python_tests(files));
  const bool pytest =
      !start || requires_pytest ||
      has_any(files, {"pytest.ini", "conftest.py", "tests/conftest.py"}) ||
      contains(text_of(files, {"pyproject.toml", "setup.cfg", "tox.ini"}), "pytest");
  const std::string runner =
      pytest ? "pytest" : cat("unittest discover", start->empty() ? "" : " -s ", *start);
  Kind kind{"Python",
            {cat(files.has("src") ? "PYTHONPATH=src " : "", "python3 -m ", runner)},
            {"python3"},
            !requirements.empty()};
  if (pytest) kind.tools.emplace_back("pytest");
  if (requirements != usual)
    kind.settings =
        cat("environment:\n  python:\n    requirements: [", join(requirements, ", "), "]\n");
  if (pytest && kind.has_lockfile && !requires_pytest)
    kind.notes.emplace_back(
        "no requirements file names pytest, so a dependency image will lack it");
  return kind;
}

bool has_tests(const Kind& kind) {
  return kind.no_tests.empty();
}

/// Next to another build system, a Makefile is most often its output or a wrapper around it.
void add_make(std::vector<Kind>& kinds, Kind make) {
  if (kinds.empty() || (has_tests(make) && std::none_of(kinds.begin(), kinds.end(), has_tests))) {
    kinds.push_back(std::move(make));
  } else if (has_tests(make)) {
    kinds.back().notes.push_back(
        cat("'", make.commands.back(), "' is left out; add it if it tests more"));
  }
}

}  // namespace

std::vector<Kind> detect_kinds(const Files& files) {
  const bool has_makefile = has_any(files, {"GNUmakefile", "makefile", "Makefile"});
  std::vector<Kind> kinds;
  if (files.has("CMakeLists.txt")) kinds.push_back(cmake_kind(files));
  if (files.has("package.json")) kinds.push_back(npm_kind(files));
  // Many projects in other languages have these files for their linters or documentation.
  const bool has_python =
      has_any(files, {"pyproject.toml", "setup.py", "requirements.txt", "requirements-dev.txt"});
  const bool has_python_tests =
      has_python && (!python_tests(files).empty() ||
                     has_any(files, {"pytest.ini", "conftest.py", "tests/conftest.py"}));
  if (has_python_tests) kinds.push_back(python_kind(files));
  if (files.has("go.mod")) kinds.push_back({"Go", {"go vet ./...", "go test ./..."}, {"go"}, true});
  if (files.has("Cargo.toml"))
    kinds.push_back(
        {"Rust", {"cargo test --workspace --offline"}, {"cargo", "cc"}, files.has("Cargo.lock")});
  if (has_makefile) add_make(kinds, make_kind(files));
  if (kinds.empty() && has_python) kinds.push_back(python_kind(files));
  if (std::none_of(kinds.begin(), kinds.end(), has_tests)) {
    for (Kind& kind : kinds)
      kind.notes.push_back(kind.no_tests + ", so the profile may pass without testing anything");
  }
  return kinds;
}

}  // namespace cordon::verification
