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

std::string no_tests_note(std::string_view what) {
  return cat(what, ", so the profile may pass without testing anything");
}

Kind cmake_kind(const Files& files) {
  const bool has_tests =
      contains_any(lowercase(text_of(files, {"CMakeLists.txt"})), {"enable_testing", "ctest"});
  Kind kind{"CMake",
            {"cmake -S . -B build-cordon", "cmake --build build-cordon --parallel \"$(nproc)\"",
             cat("ctest --test-dir build-cordon --output-on-failure",
                 has_tests ? " --no-tests=error" : "")},
            {"cmake", "ctest", "make", "cc", "c++"}};
  if (!has_tests) kind.notes.push_back(no_tests_note("CMakeLists.txt does not enable testing"));
  return kind;
}

Kind make_kind(const Files& files) {
  Kind kind{"Make", {"make"}, {"make"}};
  const std::string rules = text_of(files, {"GNUmakefile", "makefile", "Makefile"});
  for (const char* target : {"test", "check"}) {
    if (kind.commands.size() == 1 &&
        contains_any(rules, {cat("\n", target, ":"), cat("\n", target, " :")}))
      kind.commands.push_back(cat("make ", target));
  }
  if (kind.commands.size() == 1)
    kind.notes.push_back(no_tests_note("the Makefile has no target 'test' or 'check'"));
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
    kind.notes.push_back(no_tests_note("package.json has no test script"));
  }
  return kind;
}

/// Those in the places where unittest looks.
Names python_tests(const Files& files) {
  Names tests;
  for (const char* folder : {"", "test", "tests"}) {
    for (const std::string& path : files.list(folder)) {
      if (base_name(path).starts_with("test") && path.ends_with(".py")) tests.push_back(path);
    }
  }
  return tests;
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
  const Names tests = python_tests(files);
  const bool pytest =
      requires_pytest || has_any(files, {"pytest.ini", "conftest.py", "tests/conftest.py"}) ||
      contains(text_of(files, {"pyproject.toml", "setup.cfg", "tox.ini"}), "pytest") ||
      tests.empty() || std::any_of(tests.begin(), tests.end(), [&](const std::string& test) {
        return !contains(text_of(files, {test}), "unittest");
      });
  std::string runner = pytest ? "pytest" : "unittest discover";
  if (!pytest) {
    const std::string folder = std::filesystem::path(tests.back()).parent_path();
    if (!folder.empty() && !files.has(folder + "/__init__.py")) runner += " -s " + folder;
  }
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
  // Next to another build system, a Makefile is its output or a wrapper around it.
  if (kinds.empty() && has_makefile) kinds.push_back(make_kind(files));
  if (kinds.empty() && has_python) kinds.push_back(python_kind(files));
  return kinds;
}

}  // namespace cordon::verification
