#include "environment/resolve.hpp"

#include <utility>

namespace cordon::environment {
namespace {

/// Those that the config names. Otherwise the root, those that its commands reach, and what those
/// need.
std::set<std::string> folders_in_use(const project::Config& config, const Facts& facts) {
  const auto& found = facts.components.found;
  std::set<std::string> folders;
  for (const auto& [folder, source] : config.components.value_or(Environment())) {
    folders.insert(folder);
    if (!folder.empty() && !any_of(found, [&named = folder](const Found& one) {
          return one.component.folder == named;
        }))
      throw document::Invalid(cat(source, ": environment.components: ", quote(folder),
                                  " has no manifest that Cordon knows, or is a member of a "
                                  "workspace, whose own folder counts"));
  }
  if (config.components) return folders;
  folders = facts.reached;
  // The root's package manager installs what the root needs.
  for (std::size_t known = 0; std::exchange(known, folders.size()) < folders.size();) {
    for (const Found& one : found) {
      if (!one.component.folder.empty() && folders.contains(one.component.folder))
        folders.insert(one.needs.begin(), one.needs.end());
    }
  }
  folders.insert("");
  return folders;
}

/// A Makefile beside a go.mod is no component unless a command calls it. Nor are stray tests.
bool counts(const Found& one, const project::Config& config, const Facts& facts) {
  const std::vector<Found>& all = facts.components.found;
  const std::string& folder = one.component.folder;
  const bool has_manifest = !one.component.source.empty();
  const auto is_beside = [&](const Found& other) {
    return &other != &one && other.component.folder == folder && !other.component.source.empty() &&
           (one.ecosystem->is_a_build_system || one.ecosystem->keeps_to_itself ||
            other.ecosystem->family == one.ecosystem->family);
  };
  if (has_manifest ? !any_of(all, is_beside) : config.python_requirements.has_value()) return true;
  if (!has_manifest && any_of(all, [&](const Found& other) {
        return is_around(one, other) && other.ecosystem->family == one.ecosystem->family;
      }))
    return false;
  const auto is_for_it = [&](const ecosystems::Call& call) {
    return one.ecosystem->owns(call) && call.folder == folder;
  };
  const auto is_its = [&](const std::string& program) {
    return one.ecosystem->keeps_to_itself && one.ecosystem->owns({.words = {program}});
  };
  const auto calls_it = [&](const project::Command& step) {
    const auto indirect = facts.called.find({step.in, step.run});
    return any_of(ecosystems::find_calls(step.run, step.in), is_for_it) ||
           (indirect != facts.called.end() && any_of(indirect->second, is_its));
  };
  return any_of(config.profiles, [&](const project::Profile& profile) {
    return any_of(profile.steps(), calls_it) ||
           any_of(mapped(profile.programs, &project::Program::name), is_its);
  });
}

}  // namespace

Plan resolve(const Policy& policy, const DependencyOptions& options, const Facts& facts) {
  Draft drafted = facts.config ? Draft{.config = *facts.config} : draft(facts);

  Plan plan{.policy = policy,
            .dependencies = options,
            .is_for_project = true,
            .config = std::move(drafted.config),
            .is_drafted = !facts.config,
            .left_out = std::move(drafted.left_out),
            .warnings = std::move(drafted.notes),
            .known_files = facts.files};
  std::set<std::string> folders = folders_in_use(plan.config, facts);
  for (const Found& one : facts.components.found) {
    const ecosystems::Component& component = one.component;
    if (!folders.contains(component.folder)) {
      if (facts.config)
        plan.left_out.push_back(
            {child_path(component.folder, component.folder.empty() ? "." : ""), component.source,
             plan.config.components ? "environment.components does not name it"
                                    : "no command runs there; environment.components can name it"});
    } else if (counts(one, plan.config, facts)) {
      plan.components.push_back(component);
      if (one.ecosystem->recipe != nullptr) plan.layers.push_back(component);
    }
  }
  const auto is_for_python = [](const ecosystems::Component& one) {
    return ecosystems::named(one.ecosystem)->family == "Python";
  };
  if ((!plan.config.python_packages.empty() ||
       !plan.config.python_requirements.value_or(ecosystems::Words()).empty()) &&
      none_of(plan.layers, is_for_python))
    plan.layers.push_back({"", "Python"});
  if (!plan.config.node_packages.empty()) plan.layers.push_back({"", ecosystems::node_programs});
  if (const auto& own = plan.config.fetch.commands; !own.empty())
    plan.layers = {{"", ecosystems::own_fetch, own[0].source}};
  for (const auto& [folder, manifest] : facts.components.passed_over)
    plan.left_out.push_back(
        {folder, manifest, "by its name it holds examples, tests, documents or vendored code"});
  plan.config.tools_of_ci = facts.tools_of_ci;
  resolve_tools(plan, facts);
  return plan;
}

Plan for_cell(Plan plan, project::Cell cell) {
  for (const project::Tool& tool : cell.profile.tools) note_version(plan.tools, tool, true);
  plan.cell = std::move(cell);
  return plan;
}

}  // namespace cordon::environment
