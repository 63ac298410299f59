#include "environment/parts.hpp"

namespace cordon::environment {
namespace {

using project::Profile;

/// Bindings belong to a native library's own build, and native code to the package around it.
bool is_a_part(const Found& inner, const Found& outer) {
  if (!is_around(outer, inner) || outer.suggestion.is_a_guess) return false;
  if (has_item(outer.tests, inner.component.folder)) return true;
  const bool only_lists_tasks =
      outer.ecosystem->runs_other_tools && outer.suggestion.programs.size() == 1;
  const std::string name = lowercase(
      split(std::string_view(inner.component.folder).substr(outer.component.folder.size()), '/')
          .at(0));
  return !only_lists_tasks &&
         inner.ecosystem->is_a_build_system != outer.ecosystem->is_a_build_system &&
         is_one_of(name, {"binding", "bindings", "wrapper", "wrappers", "python", "node", "js",
                          "go", "rust", "java", "src", "lib", "native", "ext", "csrc", "c", "cpp"});
}

}  // namespace

bool has_tests(const Found& one) {
  return one.suggestion.no_tests.empty();
}

Parts with_own_tests(const std::vector<Found>& all) {
  Parts chosen;
  for (const bool guesses : {false, true}) {
    for (const Found& one : all) {
      const auto does_the_same = [&](const Found* earlier) {
        return earlier->component.folder == one.component.folder &&
               (earlier->ecosystem->family == one.ecosystem->family ||
                one.ecosystem->runs_other_tools || guesses);
      };
      if (has_tests(one) && one.suggestion.is_a_guess == guesses && !any_of(chosen, does_the_same))
        chosen.push_back(&one);
    }
  }
  std::erase_if(chosen, [among = chosen](const Found* one) {
    return one->is_aside ||
           any_of(among, [&](const Found* other) { return is_a_part(*one, *other); });
  });
  return chosen;
}

Parts without_tests(const std::vector<Found>& all) {
  std::map<std::string, const Found*> by_folder;
  for (const Found& one : all) {
    const auto holds_it = [&](const Found& other) {
      return is_around(other, one) && !other.component.source.empty();
    };
    const bool does_nothing = one.suggestion.compile.empty() && one.suggestion.commands.empty();
    if (one.component.source.empty() || does_nothing || any_of(all, holds_it)) continue;
    const Found*& chosen = by_folder[one.component.folder];
    if (chosen == nullptr ||
        (chosen->suggestion.compile.empty() && !one.suggestion.compile.empty()))
      chosen = &one;
  }
  return mapped(by_folder, [](const auto& entry) { return entry.second; });
}

Parts with_needed(Parts chosen, const std::vector<Found>& all) {
  std::set<std::string> folders;
  for (const Found* one : chosen) folders.insert(one->component.folder);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    for (const Found& one : all) {
      const std::string& folder = one.component.folder;
      // A package manager installs by itself what a project in its own folder needs.
      const bool is_needed = has_item(chosen[i]->needs, folder) &&
                             (!is_around(*chosen[i], one) || !one.suggestion.compile.empty());
      if (!one.ecosystem->is_a_build_system &&
          (is_needed || has_item(chosen[i]->reaches, folder)) && folders.insert(folder).second)
        chosen.push_back(&one);
    }
  }
  return chosen;
}

void add_programs(Profile& profile, const ecosystems::Words& names, const std::string& source) {
  for (const std::string& name : names) {
    if (!has_item(mapped(profile.programs, &project::Program::name), name))
      profile.programs.push_back({name, source});
  }
}

void add_cache(Profile& profile, const Found& one) {
  for (const std::string& path : one.suggestion.cache) {
    const std::string whole =
        path.starts_with("~/") ? path : child_path(one.component.folder, path);
    if (!contains_any(whole, {"*", "?"})) add_new(profile.cache, {whole});
  }
}

void add_part(Profile& profile, const Found& one, bool is_tested, const Environment& env) {
  const auto& [folder, name, source] = one.component;
  const ecosystems::Suggestion& suggested = one.suggestion;
  add_programs(profile, suggested.programs, source);
  add_cache(profile, one);
  for (const std::string& run : suggested.compile) {
    if (none_of(profile.compile, [&](const auto& other) {
          return other.run == run && other.in == one.component.folder;
        }))
      profile.compile.push_back({run, folder, env, source});
  }
  if (!is_tested) return;
  ecosystems::Words commands = suggested.commands;
  std::erase_if(commands, [&](const std::string& run) {
    return any_of(profile.commands, [&](const auto& other) {
      return other.run == run && other.in == one.component.folder;
    });
  });
  for (const std::string& run : commands)
    profile.commands.push_back(
        {run, folder, env,
         suggested.source.empty() ? source : child_path(folder, suggested.source)});
}

}  // namespace cordon::environment
