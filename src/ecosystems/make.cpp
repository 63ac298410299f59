
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::make {
namespace {

struct Rule {
  Words prerequisites;
  Words recipe;  ///< Without the lines below a condition, and those whose failure is ignored.
};

struct Makefile {
  std::string first_target;
  std::map<std::string, Rule> rules;
  std::set<std::string> declared;  ///< By .PHONY, as for a rule in an included file.
  Environment variables{{"CC", "cc"}, {"CXX", "g++"}, {"MAKE", "make"}};

  bool has(const std::string& target) const {
    return rules.contains(target) || declared.contains(target);
  }
};

Words blank_separated(std::string_view text) {
  return words_of(replace_all(text, "\t", " "), ' ');
}

std::string makefile_text(const Files& files) {
  for (const char* name : {"GNUmakefile", "makefile", "Makefile"}) {
    if (files.has(name)) return replace_all(files.text(name), "\\\n", " ");
  }
  return "";
}

Makefile read_makefile(const std::string& text) {
  Makefile made;
  Words targets;
  int conditions = 0;
  for (auto line : split(text, '\n')) {
    if (line.starts_with('\t')) {
      line.remove_prefix(std::min(line.find_first_not_of("\t @+"), line.size()));
      for (const std::string& target : targets) {
        if (conditions == 0 && !line.starts_with('-')) made.rules[target].recipe.emplace_back(line);
      }
      continue;
    }
    line = trim(line.substr(0, line.find('#')));
    if (line.starts_with("export ")) line = trim(line.substr(7));
    const auto keyword = line.substr(0, line.find_first_of(" ("));
    conditions += is_one_of(keyword, {"ifeq", "ifneq", "ifdef", "ifndef"}) ? 1
                  : keyword == "endif"                                     ? -1
                                                                           : 0;
    const auto colon = line.find(':');
    const auto equals = line.find('=');
    if (equals != std::string_view::npos &&
        (colon == std::string_view::npos || equals < colon + 3)) {
      const auto name = line.substr(0, line.find_first_of(" \t:?+!="));
      // A value that depends on anything is not known.
      const bool is_known =
          conditions == 0 && !contains_any(line.substr(0, equals + 1), {"+=", "!="});
      made.variables[std::string(name)] = is_known ? trim(line.substr(equals + 1)) : "$unknown";
    } else if (line.starts_with(".PHONY") && colon != std::string_view::npos) {
      for (const std::string& name : blank_separated(line.substr(colon + 1)))
        made.declared.insert(name);
    } else if (colon != std::string_view::npos) {
      targets = blank_separated(line.substr(0, colon));
      for (const std::string& target : targets) {
        if (made.first_target.empty() && !target.starts_with('.')) made.first_target = target;
        append(made.rules[target].prerequisites, blank_separated(line.substr(colon + 1)));
      }
    }
  }
  return made;
}

/// Puts in the value of a variable that stands for the program, as in "$(PYTHON) -m pytest".
std::string with_program(const std::string& line, const Makefile& makefile) {
  const auto end = line.find_first_of(")}");
  if (!line.starts_with('$') || end == std::string::npos || end < 2) return line;
  const auto value = makefile.variables.find(line.substr(2, end - 2));
  return value == makefile.variables.end() ? line : value->second + line.substr(end + 1);
}

Words members(const Files& files) {
  return contains_any(makefile_text(files), {"MAKE", "make", "include"}) ? Words{""} : Words();
}

Suggestion suggest(const Files& files) {
  const Makefile makefile = read_makefile(makefile_text(files));
  Suggestion made{.programs = {"make"},
                  .no_tests = "the Makefile has no target such as 'test' or 'check'"};
  // Another first target may install, publish or reach for the network.
  const std::string& first = makefile.first_target;
  const auto rule = makefile.rules.find(first);
  const auto is_file = [](const std::string& name) { return contains_any(name, {".", "$"}); };
  const bool builds_first =
      is_one_of(first, {"all", "build", "default", "compile", "lib", "library"}) ||
      is_file(first) ||
      (rule != makefile.rules.end() && !makefile.declared.contains(first) &&
       !contains_any(first, {"test", "check", "install", "lint"}) &&
       any_of(rule->second.prerequisites, is_file));
  if (builds_first) made.compile.emplace_back("make");
  for (const char* target : {"test", "check", "tests", "run-tests", "run_tests", "runtests",
                             "unittest", "unit-test", "unit-tests"}) {
    if (made.no_tests.empty() || !makefile.has(target)) continue;
    made.commands.push_back(cat("make ", target));
    made.no_tests.clear();
  }
  if (made.commands.empty() &&
      !contains_any(first, {"deploy", "install", "publish", "release", "clean", "help"}))
    made.compile = {"make"};
  for (const std::string& word : blank_separated(replace_all(makefile_text(files), "\n", " "))) {
    const char* compiler = word.ends_with(".c") || word == "$(CC)" ? "cc"
                           : word.ends_with(".cpp") || word.ends_with(".cc") || word == "$(CXX)"
                               ? "c++"
                               : "make";
    if (!has_item(made.programs, compiler)) made.programs.emplace_back(compiler);
  }
  return made;
}

std::vector<Call> expand(const Files& files, const Call& call) {
  if (call.has("-f") || any_of(call.words, [](auto& word) { return contains(word, "="); }))
    return {};
  const std::string folder = path_from(call.folder, call.value_of("-C"));
  const Makefile makefile = read_makefile(makefile_text(files.below(folder)));
  Words waiting = call.operands();
  std::erase_if(waiting, [&](const std::string& word) { return !makefile.has(word); });
  if (waiting.empty()) waiting.push_back(makefile.first_target);
  std::set<std::string> seen;
  std::vector<Call> calls;
  while (!waiting.empty()) {
    const auto rule = makefile.rules.find(waiting.back());
    waiting.pop_back();
    if (rule == makefile.rules.end() || !seen.insert(rule->first).second) continue;
    // A file that is there may well be up to date.
    if (files.below(folder).has(rule->first) && !makefile.declared.contains(rule->first) &&
        !files.below(folder).has_folder(rule->first))
      continue;
    append(waiting, rule->second.prerequisites);
    for (const std::string& line : rule->second.recipe)
      append(calls, find_calls(with_program(line, makefile), folder));
  }
  if (makefile.variables.contains("PATH")) {
    for (Call& made : calls) made.is_conditional = true;
  }
  return calls;
}

// conda-forge's compilers bring an old C library, and would see none of the system's packages.
constexpr const char* use_systems_libraries =
    R"sh(cpu=$(uname -m) && root=$cpu-conda-linux-gnu/sysroot
rm -rf "$root" && mkdir -p "$root/usr/local" && ln -s /usr/include /usr/lib "$root/usr/" &&
  ln -s "/usr/include/$cpu-linux-gnu" "$root/usr/local/include" && ln -s /lib "$root/lib" &&
  ln -s "/usr/lib/$cpu-linux-gnu" "$root/usr/lib64" && ln -s /lib64 "$root/lib64"
[ ! -e bin/clang ] || { ln -sf clang cordon/bin/cc && ln -sf clang++ cordon/bin/c++; })sh";

bool is_about_tests(const std::string& target) {
  return !contains_any(target, {".", "/", "$"}) && contains_any(target, {"test", "check"});
}

/// The call's goals, and all that they need.
std::set<std::string> needed_by(const Makefile& makefile, const Call& call) {
  Words waiting = call.operands();
  std::erase_if(waiting, [&](const std::string& word) {
    return word == call.value_of("-C") || word == call.value_of("-f") || contains(word, "=") ||
           word == call.value_of("-j");
  });
  if (waiting.empty()) waiting.push_back(makefile.first_target);
  std::set<std::string> needed;
  while (!waiting.empty()) {
    const std::string target = waiting.back();
    waiting.pop_back();
    if (needed.insert(target).second && makefile.rules.contains(target))
      append(waiting, makefile.rules.at(target).prerequisites);
  }
  return needed;
}

bool only_builds(const Files& files, const Call& call) {
  if (call.has("TESTS=")) return true;  // Automake then builds the tests, and runs none.
  const auto needed = needed_by(
      read_makefile(makefile_text(files.below(path_from(call.folder, call.value_of("-C"))))), call);
  return none_of(needed, is_about_tests);
}

/// Asks for the files that the goals need. Make's own database has them with every variable put in.
Words build_part(const Inspection& inspection, const Call& call, const Words& cached) {
  const std::string database = inspection.ask(call.with_option_after(call.program(), "-npk")).out;
  const auto start = database.rfind("\n# Variables\n");
  Makefile makefile = read_makefile(database.substr(std::min(start, database.size())));
  makefile.first_target = makefile.variables[".DEFAULT_GOAL"];
  const std::set<std::string> needed = needed_by(makefile, call);
  Words words = call.words;
  std::erase_if(words, [&](const std::string& word) { return needed.contains(word); });
  const std::size_t options = words.size();
  for (const std::string& target : needed) {
    const std::string path = path_from(path_from(call.folder, call.value_of("-C")), target);
    const auto holds_it = [&](const std::string& folder) { return is_within(path, folder); };
    if (!makefile.declared.contains(target) && !target.starts_with('-') &&
        (target.ends_with(".o") || any_of(cached, holds_it)))
      words.push_back(target);
  }
  return words.size() > options ? words : Words();
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  if (!is_one_of(call.name(), {"make", "gmake"})) return {};
  Words targets = plain_arguments(call.words, 1, {"-C", "-f", "-o"});
  std::erase_if(targets, [](const std::string& word) {
    return !is_literal(word) || contains_any(word, {"=", "."}) || to_number<int>(word) ||
           word == "clean";
  });
  if (has_item(targets, "distcheck") || has_item(targets, "dist"))
    return {.kind = Purpose::Kind::checks};
  if (has_item(targets, "test")) return {.name = "test"};
  if (targets.empty() && call.has("clean")) return {.kind = Purpose::Kind::nothing};
  return {.name = has_item(targets, "check")                    ? "check"
                  : targets.empty() || has_item(targets, "all") ? "all"
                                                                : join(targets, " ")};
}

}  // namespace

extern const Ecosystem ecosystem{.name = "Make",
                                 .manifests = {"GNUmakefile", "makefile", "Makefile"},
                                 .programs = {"make", "gmake"},
                                 .is_a_build_system = true,
                                 .runs_other_tools = true,
                                 .builds_subfolders = true,
                                 .installs = {{.name = "gcc",
                                               .programs = {"gcc", "g++"},
                                               .probe = "g++ -dumpfullversion",
                                               .packages = {"gxx {}", "gcc {}"},
                                               .finish = use_systems_libraries},
                                              {.name = "clang",
                                               .other_names = {"llvm"},
                                               .programs = {"clang", "clang++"},
                                               .packages = {"clangxx {}", "clang {}"},
                                               .finish = use_systems_libraries}},
                                 .members = members,
                                 .suggest = suggest,
                                 .expand = expand,
                                 .only_builds = only_builds,
                                 .build_part = build_part,
                                 .purpose = purpose};

}  // namespace cordon::ecosystems::make
