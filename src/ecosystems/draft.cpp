#include "ecosystems/draft.hpp"

#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "importers/services.hpp"

namespace cordon::ecosystems {
namespace {

struct Part {
  const Ecosystem* ecosystem;
  Suggestion suggestion;

  bool has_tests() const { return suggestion.no_tests.empty(); }
};

/// Whether it is most likely another way to run the tests that `chosen` run.
bool repeats(const Part& part, const std::vector<Part>& chosen) {
  return std::any_of(chosen.begin(), chosen.end(), [&](const Part& earlier) {
    return part.ecosystem == &make || (part.ecosystem == &meson && earlier.ecosystem == &cmake) ||
           (part.ecosystem == &gradle && earlier.ecosystem == &maven);
  });
}

/// Many projects have a package.json or a requirements.txt just for their linters or their manual.
std::vector<Part> choose(const Files& files, Words& notes) {
  std::vector<Part> all;
  for (const Ecosystem* ecosystem : detect(files))
    all.push_back({ecosystem, ecosystem->suggest(files)});
  // Python files in another kind of project are often helpers that its own tests drive.
  const bool is_python_project =
      files.has_any({"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt",
                     "requirements-dev.txt"});
  if (!is_python_project)
    std::stable_partition(all.begin(), all.end(),
                          [](auto& part) { return part.ecosystem != &pip; });
  std::vector<Part> chosen;
  for (const Part& part : all) {
    if (!part.has_tests()) continue;
    if (repeats(part, chosen) ||
        (part.ecosystem == &pip && !is_python_project && !chosen.empty())) {
      notes.push_back(
          cat("'", part.suggestion.commands.back(), "' is left out; add it if it tests more"));
    } else {
      chosen.push_back(part);
    }
  }
  if (!chosen.empty() || all.empty()) return chosen;
  const auto builds = std::find_if(all.begin(), all.end(), [](const Part& part) {
    return !part.suggestion.has_runner || part.ecosystem == &go;
  });
  chosen.push_back(builds == all.end() ? all[0] : *builds);
  notes.push_back(chosen[0].suggestion.no_tests +
                  ", so each verdict will say that nothing was tested");
  return chosen;
}

/// A fetch brings pnpm and Yarn itself.
bool can_fetch_on_host(const Files& files, Words programs, const HasProgram& host_has) {
  const auto found = detect(files);
  std::replace_if(
      programs.begin(), programs.end(),
      [](const std::string& name) {
        return is_one_of(name, {"pnpm", "yarn"});
      },
      "npm");
  return std::any_of(found.begin(), found.end(),
                     [](auto* one) { return one->recipe != nullptr; }) &&
         std::all_of(programs.begin(), programs.end(), host_has);
}

std::string yaml_list(std::string_view key, const Words& items) {
  std::string text = items.empty() ? "" : cat("    ", key, ":\n");
  for (const std::string& item : items) text += cat("      - ", yaml_text(item), '\n');
  return text;
}

}  // namespace

Draft draft_config(const Files& files, const HasProgram& host_has) {
  Draft draft;
  const std::vector<Part> parts = choose(files, draft.notes);
  if (parts.empty()) {
    throw Refusal(Code::invalid_request,
                  cat(quote(files.root().native()),
                      " holds no npm, pnpm, yarn, Python, Go, Cargo, CMake, Meson, Make, Maven or "
                      "Gradle project"),
                  "write .cordon.yml by hand");
  }
  Suggestion all;
  for (const auto& [ecosystem, suggestion] : parts) {
    draft.kinds.emplace_back(ecosystem->name);
    for (const std::string& program : suggestion.programs) {
      if (std::count(all.programs.begin(), all.programs.end(), program) == 0)
        all.programs.push_back(program);
    }
    append(all.commands, suggestion.commands);
    append(all.reports, suggestion.reports);
    append(all.cache, suggestion.cache);
    append(all.requirements, suggestion.requirements);
    append(draft.notes, suggestion.notes);
  }
  std::string environment =
      host_has && can_fetch_on_host(files, all.programs, host_has) ? "  base: host\n" : "";
  if (!all.requirements.empty())
    environment += cat("  python:\n    requirements: [", join(all.requirements, ", "), "]\n");
  const bool counts_tests = parts[0].has_tests() || parts[0].suggestion.has_runner;
  // As comments: their images may not be here, and the tests may not need them.
  const FoundServices services = find_services(files);
  std::string suggested;
  for (const auto line : split(services.yaml, '\n')) suggested += cat("# ", line, '\n');
  if (!suggested.empty()) {
    draft.notes.push_back(
        cat(join(services.sources, ", "), " names ", counted(services.names.size(), "service"),
            " (", join(services.names, ", "),
            "). If the tests need that, take the '# ' off the lines for it in the "
            ".cordon.yml that 'cordon init' writes"));
  }
  draft.text = cat(
      "# 'cordon verify' runs these in order, in a copy of the repository and without a network.\n"
      "verification:\n  default:\n    requires: [",
      join(all.programs, ", "), "]\n",
      suggested.empty() ? "" : cat("#     services: [", join(services.names, ", "), "]\n"),
      yaml_list("commands", all.commands),
      counts_tests ? "    tests: required\n"
                   : cat("    # ", parts[0].suggestion.no_tests,
                         ". With a test command, make this 'required'.\n    tests: none\n"),
      yaml_list("reports", all.reports), yaml_list("cache", all.cache),
      "    env:\n      CI: \"1\"\n", environment.empty() ? "" : "environment:\n", environment,
      suggested);
  return draft;
}

}  // namespace cordon::ecosystems
