
#include "ecosystems/branches.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::cmake {
namespace {

struct Statement {
  std::string folder;
  std::string name;  ///< In lower case.
  Words arguments;

  bool has(std::string_view word) const { return has_item(arguments, word); }
};

bool is_for_another_system(const Statement& condition) {
  return !condition.arguments.empty() && !condition.has("OR") &&
         is_one_of(condition.arguments[0],
                   {"WIN32", "MSVC", "MINGW", "APPLE", "IOS", "ANDROID", "EMSCRIPTEN"});
}

/// Enough of the language to find calls by their name. It follows no variable.
void add_statements(const Files& files, const std::string& path, std::vector<Statement>& all) {
  const std::string source = files.text(path);
  std::string text;
  for (const auto line : split(source, '\n')) text += cat(line.substr(0, line.find('#')), ' ');
  text = replace_all(replace_all(text, "\t", " "), "\"", " ");
  Branches branches;
  for (const auto piece : split(text, ')')) {
    const auto bracket = piece.find('(');
    const auto before = split(piece.substr(0, bracket), ' ');
    if (bracket == std::string_view::npos || before.empty()) continue;
    Statement made{folder_of(path), lowercase(before.back()),
                   words_of(piece.substr(bracket + 1), ' ')};
    if (made.name == "if") branches.open(is_for_another_system(made));
    if (made.name == "elseif") branches.turn(is_for_another_system(made));
    if (made.name == "else") branches.turn(false);
    if (made.name == "endif") branches.close();
    if (!branches.is_skipped()) all.push_back(std::move(made));
  }
}

bool is_elsewhere(std::string_view path) {
  const auto names = split(path, '/');
  return any_of(names, [](std::string_view name) {
    return is_one_of(
        name, {"third_party", "thirdparty", "3rdparty", "external", "extern", "vendor", "deps",
               "examples", "example", "doc", "docs", "benchmark", "benchmarks"});
  });
}

/// Whether the statement may add that folder to the build. A folder that none adds is a project of
/// its own.
bool adds(const Statement& statement, const std::string& folder) {
  if (!is_one_of(statement.name, {"add_subdirectory", "subdirs"}) || statement.arguments.empty())
    return false;
  const std::string& named = statement.arguments[0];
  const auto variable_end = named.rfind('}');
  if (variable_end == std::string::npos) return path_from(statement.folder, named) == folder;
  return ("/" + folder).ends_with(named.substr(variable_end + 1));
}

std::vector<Statement> statements(const Files& files) {
  std::vector<Statement> all;
  add_statements(files, "CMakeLists.txt", all);
  Words waiting;
  for (const std::string& path : files.list()) {
    if (is_elsewhere(path)) continue;
    if (path.ends_with(".cmake")) add_statements(files, path, all);
    if (path.ends_with("/CMakeLists.txt")) waiting.push_back(folder_of(path));
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::erase_if(waiting, [&](const std::string& folder) {
      if (!adds(all[i], folder)) return false;
      add_statements(files, folder + "/CMakeLists.txt", all);
      return true;
    });
  }
  return all;
}

/// As in BUILD_TESTING, FOO_BUILD_TESTS or ENABLE_UNIT_TESTS, but not FOO_FUZZ_TESTS.
bool switches_tests_on(const std::string& option) {
  const std::string name = lowercase(option);
  const bool is_plain =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  return is_plain &&
         (name.ends_with("test") || name.ends_with("tests") || name.ends_with("testing")) &&
         !contains_any(
             name,
             {"disable", "skip",       "no_",    "without",    "fuzz",    "cuda",   "gpu",
              "perf",    "bench",      "slow",   "long",       "network", "online", "integration",
              "install", "system",     "gtest",  "googletest", "doctest", "latest", "valgrind",
              "only",    "regression", "stress", "manual",     "python",  "extra",  "compile"});
}

Words compilers(const std::vector<Statement>& all) {
  const auto project =
      std::find_if(all.begin(), all.end(), [](auto& s) { return s.name == "project"; });
  if (project == all.end() || project->has("NONE")) return {};
  if (project->has("C") == project->has("CXX")) return {"cc", "c++"};
  return {project->has("C") ? "cc" : "c++"};
}

Suggestion suggest(const Files& files) {
  const std::vector<Statement> all = statements(files);
  std::set<std::string> options;
  std::set<std::string> folders;
  for (const Statement& statement : all) {
    const bool is_option =
        is_one_of(statement.name, {"option", "cmake_dependent_option"}) ||
        (statement.name == "set" && statement.has("CACHE") && statement.has("BOOL"));
    if (is_option && !statement.arguments.empty() && switches_tests_on(statement.arguments[0]) &&
        !is_one_of(lowercase(statement.arguments.back()), {"on", "true", "yes"}))
      options.insert(cat(" -D", statement.arguments[0], "=ON"));
    if (statement.name == "if" && statement.arguments.size() == 1 &&
        switches_tests_on(statement.arguments[0]) && statement.folder.empty() &&
        contains_any(lowercase(statement.arguments[0]), {"build", "enable", "with"}))
      options.insert(cat(" -D", statement.arguments[0], "=ON"));
    if (statement.name == "enable_testing" ||
        (statement.name == "include" && statement.has("CTest")))
      folders.insert(files.has(child_path(statement.folder, "CMakeLists.txt")) ? statement.folder
                                                                               : "");
  }
  Suggestion made{.programs = {"cmake", "ctest", "make"},
                  .compile = {"cmake -S . -B build-cordon" + join(options, ""),
                              "cmake --build build-cordon --parallel \"$(nproc)\""}};
  made.cache = {"build-cordon"};
  for (const Statement& statement : all) {
    if (statement.name == "find_package" && statement.has("REQUIRED"))
      made.libraries.push_back(statement.arguments[0]);
    if (statement.name == "pkg_check_modules" && statement.has("REQUIRED"))
      made.libraries.push_back(statement.arguments.back());
  }
  append(made.programs, compilers(all));
  if (folders.empty()) made.no_tests = "no CMakeLists.txt enables testing";
  // CTest finds only the tests at and below a folder that enables testing.
  Words tops;
  for (const std::string& folder : folders) {
    if (any_of(tops, [&](auto& top) { return top.empty() || is_within(folder, top); })) continue;
    tops.push_back(folder);
    const std::string build = child_path("build-cordon", folder);
    made.commands.push_back(
        cat("ctest --test-dir ", shell_word(build), " --output-on-failure --no-tests=error"));
  }
  return made;
}

/// A project of Cordon's own looks for the same packages, and prints those that it does not find.
Words absent_packages(const Inspection& inspection, const std::vector<Statement>& all) {
  std::set<std::string> searches;
  for (const Statement& statement : all) {
    const std::string words = join(statement.arguments, " ");
    if (!statement.has("REQUIRED") || contains_any(words, {"$", "\\", "[", "("})) continue;
    const std::string& name = statement.arguments[0];
    std::string search =
        replace_all(replace_all(words, "REQUIRED COMPONENTS", "COMPONENTS"), "REQUIRED", "QUIET");
    // The project may bring its own way of finding it.
    if (!inspection.files.named(cat("Find", name, ".cmake")).empty()) continue;
    if (statement.name == "pkg_check_modules")
      searches.insert(cat("find_package(PkgConfig QUIET)\nif(PKG_CONFIG_FOUND)\npkg_check_modules(",
                          search, ")\nendif()\nneed(", name, ")\n"));
    if (statement.name == "find_package")
      searches.insert(cat("find_package(", search, ")\nneed(", name, ")\n"));
  }
  if (searches.empty()) return {};
  const Words tools = compilers(all);
  const std::string project = cat("cmake_minimum_required(VERSION 3.10)\nproject(needs ",
                                  tools.empty()       ? "NONE"
                                  : tools.size() == 2 ? "C CXX"
                                  : tools[0] == "cc"  ? "C"
                                                      : "CXX",
                                  ")\n",
                                  "function(need name)\nstring(TOUPPER ${name} upper)\nif(NOT "
                                  "${name}_FOUND AND NOT ${upper}_FOUND)\n"
                                  "message(STATUS \"absent ${name}\")\nendif()\nendfunction()\n",
                                  join(searches, ""));
  const Answer answer = inspection.ask_shell(
      R"(d=$(mktemp -d) && printf %s "$1" > "$d/CMakeLists.txt" && cmake -S "$d" -B "$d/b"; rm -rf "$d")",
      {project.substr(0, 100'000)});
  Words absent;
  for (const auto line : split(answer.out, '\n')) {
    if (line.starts_with("-- absent ")) absent.emplace_back(line.substr(10));
  }
  return absent;
}

std::vector<Tool> versions(const Files& files) {
  std::vector<Statement> all;
  add_statements(files, "CMakeLists.txt", all);
  for (const Statement& statement : all) {
    if (statement.name != "cmake_minimum_required" || statement.arguments.size() < 2) continue;
    const std::string& range = statement.arguments[1];
    return {{"cmake", ">=" + range.substr(0, range.find("...")), "CMakeLists.txt"}};
  }
  return {};
}

bool configures(const Call& call) {
  return call.name() == "cmake" && !call.has("--build") && !call.has("-E");
}

void inspect(Inspection& inspection) {
  const std::vector<Statement> all = statements(inspection.files);
  for (const Tool& tool : versions(inspection.files))
    inspection.check_version(Finding::Kind::tool, "cmake", tool.version, tool.source);
  Words downloads;
  for (const Statement& statement : all) {
    const bool is_remote = statement.has("GIT_REPOSITORY") || statement.has("URL");
    if (!statement.arguments.empty() && ((statement.name == "fetchcontent_declare" && is_remote) ||
                                         statement.name == "cpmaddpackage"))
      downloads.push_back(
          statement.arguments[statement.has("NAME") && statement.arguments.size() > 1 ? 1 : 0]);
  }
  if (none_of(inspection.calls, configures)) return;
  inspection.report_missing(
      absent_packages(inspection, all), "CMakeLists.txt",
      "install the development packages, or pass --image with an image that has them", configures);
  if (inspection.is_offline) {
    inspection.report_missing(
        downloads, "CMakeLists.txt",
        "CMake would download that: pass --network bridge, or install it and configure with "
        "-DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=ALWAYS",
        configures);
  }
}

bool only_builds(const Files& /*files*/, const Call& call) {
  return call.name() == "cmake" && !call.has("-P") && !call.has("-E") && !call.has("--workflow") &&
         !call.has("test") && !call.has("check");
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  using Kind = Purpose::Kind;
  if (call.name() == "cpack") return {.kind = Kind::checks};
  if (call.name() == "ctest") return {.kind = Kind::tests};
  if (call.name() != "cmake" || call.has("-E") || call.has("-P")) return {};
  const std::string target = join(values_of(call.words, {"--target", "-t"}), " ");
  if (call.has("--install")) return {.kind = Kind::checks};
  if (target == "install")
    return {.kind = Kind::builds, .instead = without_options(call.words, {}, {"--target", "-t"})};
  if (call.has("--workflow") || target == "check") return {.kind = Kind::tests};
  const Kind by_name = kind_by_name(target);
  const bool may_use_ninja = contains(join(call.words, " "), "Ninja") || call.has("--preset");
  return {.kind = by_name == Kind::checks || target == "test" ? by_name : Kind::builds,
          .wishes = {.programs = may_use_ninja ? Words{"ninja"} : Words()}};
}

}  // namespace

extern const Ecosystem ecosystem{
    .name = "CMake",
    .family = "C",
    .manifests = {"CMakeLists.txt"},
    .programs = {"cmake", "ctest"},
    .is_a_build_system = true,
    .builds_subfolders = true,
    .tools = {"cmake", "ctest"},
    .installs = {{.name = "cmake",
                  .programs = {"cmake", "ctest", "cpack"},
                  .packages = {"cmake {}"},
                  .usual = "3"}},
    .own_variables = {"CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER", "CCACHE_",
                      "VCPKG_"},
    .versions = versions,
    .suggest = suggest,
    .inspect = inspect,
    .only_builds = only_builds,
    .purpose = purpose};

}  // namespace cordon::ecosystems::cmake
