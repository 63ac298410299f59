// A first config, from what the components suggest.

#include "environment/resolve.hpp"

namespace cordon::environment {
namespace {

using Parts = std::vector<const Found*>;

bool has_tests(const Found& one) {
  return one.suggestion.no_tests.empty();
}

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

/// Many projects have a package.json or a requirements.txt just for their linters or their manual,
/// and a Makefile that is one more way to run the same tests.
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

/// Where nothing has a test: one of each outermost folder, if possible one that builds something.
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

/// Adds those that only get their packages and their build, because a chosen one uses them.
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

void add_part(Draft& made, const Found& one, bool is_tested) {
  project::Profile& profile = made.config.profiles.at(0);
  const auto& [folder, name, source] = one.component;
  const ecosystems::Suggestion& suggested = one.suggestion;
  made.kinds.push_back(folder.empty() ? name : cat(name, " in ", quote(folder)));
  made.config.components.value().emplace(folder, source);
  for (const std::string& program : suggested.programs) {
    if (!any_of(profile.programs, [&](const auto& other) { return other.name == program; }))
      profile.programs.push_back({program, source});
  }
  for (const std::string& run : suggested.compile)
    profile.compile.push_back({run, folder, {}, source});
  for (const std::string& path : suggested.cache) {
    const std::string whole = path.starts_with("~/") ? path : child_path(folder, path);
    if (!has_item(profile.cache, whole) && !contains_any(whole, {"*", "?"}) &&
        profile.cache.size() < 100)
      profile.cache.push_back(whole);
  }
  if (!suggested.requirements.empty()) made.config.python_requirements = suggested.requirements;
  if (!is_tested) return;
  for (const std::string& run : suggested.commands)
    profile.commands.push_back(
        {run,
         folder,
         {},
         suggested.source.empty() ? source : child_path(folder, suggested.source)});
  for (const std::string& glob : suggested.reports) {
    if (profile.reports.size() < 100)
      profile.reports.push_back(child_path(Glob::literal(folder), glob));
  }
}

void leave_out(Draft& made, const Found& one) {
  const auto& [folder, name, source] = one.component;
  if (has_tests(one)) {
    const std::string what =
        cat(quote(one.suggestion.commands.back()), folder.empty() ? "" : " in " + quote(folder));
    made.left_out.push_back({one.suggestion.commands.back(), source,
                             "another component most likely has the same tests"});
    made.notes.push_back(what + " is left out; add it if it tests more");
  } else if (!source.empty() && (!folder.empty() || one.ecosystem->recipe == nullptr)) {
    made.left_out.push_back({folder.empty() ? name : folder, source, one.suggestion.no_tests});
  }
}

void add_services(Draft& made, const importers::FoundServices& services) {
  if (services.names.empty()) return;
  made.remarks.service_names = services.names;
  made.remarks.services = services.yaml;
  made.notes.push_back(cat(join(services.sources, ", "), " names ",
                           counted(services.names.size(), "service"), " (",
                           join(services.names, ", "),
                           "). If the tests need that, take the '# ' off the lines for it in the "
                           ".cordon.yml that 'cordon init' writes"));
  for (const std::string& name : services.names)
    made.left_out.push_back(
        {"the service " + name, services.sources.at(0), "the tests may not need it"});
}

}  // namespace

Draft draft(const Facts& facts) {
  const std::vector<Found>& all = facts.components.found;
  Parts tested = with_own_tests(all);
  const bool has_any_test = !tested.empty();
  if (!has_any_test) tested = without_tests(all);
  if (tested.empty()) return {};
  const Parts chosen = with_needed(tested, all);

  Draft made{.config = {.profiles = {{.name = "default", .env = {{"CI", "1"}}}},
                        .components = Environment()}};

  for (const Found& one : all) {
    const bool is_chosen = has_item(chosen, &one);
    const auto runs_its_tests = [&](const Found* other) {
      return has_item(other->tests, one.component.folder);
    };
    if (is_chosen && has_tests(one) && !has_item(tested, &one) && !any_of(tested, runs_its_tests))
      leave_out(made, one);
    is_chosen ? add_part(made, one, has_item(tested, &one)) : leave_out(made, one);
    // The root's packages may be the tools of any command.
    const bool is_at_root = one.component.folder.empty() && !one.component.source.empty();
    if (one.ecosystem->recipe != nullptr && is_at_root)
      made.config.components->emplace(one.component.folder, one.component.source);
  }
  if (made.config.components->rbegin()->first.empty()) made.config.components.reset();

  const ecosystems::Suggestion& first = tested[0]->suggestion;
  made.config.profiles[0].tests =
      has_any_test || first.has_runner ? project::TestRule::required : project::TestRule::none;
  made.remarks.no_tests = first.no_tests;
  if (!has_any_test)
    made.notes.push_back(first.no_tests + ", so each verdict will say that nothing was tested");
  const auto passed_over = mapped(facts.components.passed_over, &Environment::value_type::first);
  if (!passed_over.empty())
    made.notes.push_back(
        cat("by their names, the projects in ", ecosystems::some_of(passed_over),
            " are not the product, and are not tested; a command with 'in' adds one"));
  add_services(made, facts.services);
  return made;
}

Refusal no_project_in(const std::filesystem::path& workspace) {
  const auto names = mapped(ecosystems::all(), &ecosystems::Ecosystem::name);
  return {Code::invalid_request,
          cat(quote(workspace.native()), " holds no project of a kind that Cordon knows (",
              join(names, ", "), ")"),
          "write .cordon.yml by hand"};
}

}  // namespace cordon::environment
