#include "environment/facts.hpp"

#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "environment/fetch/fetch.hpp"
#include "environment/resolve.hpp"
#include "environment/tools/toolchains.hpp"
#include "preflight/steps.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "services/services.hpp"
#include "workspace/workspace.hpp"

namespace cordon::environment {
namespace {

using ecosystems::Found;
using ecosystems::Words;

std::vector<project::Command> all_commands(const project::Config& config) {
  std::vector<project::Command> commands;
  for (const project::Profile& profile : config.profiles) append(commands, profile.steps());
  for (const project::Check& check : config.checks) {
    commands.emplace_back();
    for (const std::string& word : check.command) commands.back().run += shell_word(word) + ' ';
  }
  return commands;
}

/// A loop, or a script that starts programs, may go anywhere.
void find_reached(Facts& facts, const std::vector<project::Command>& commands) {
  const auto& found = facts.components.found;
  if (all_of(found, [](const Found& one) { return one.component.folder.empty(); })) return;
  for (const preflight::Step& step : preflight::read_steps(commands, *facts.files)) {
    const auto calls = step.calls();
    for (const Found& one : found) {
      const std::string& folder = one.component.folder;
      if (step.repeats || is_in(step.folder, folder) ||
          any_of(calls, [&](const auto& call) { return call.reaches(folder); }))
        facts.reached.insert(folder);
    }
  }
}

void read_for_draft(Facts& facts, const Policy& policy) {
  ecosystems::add_suggestions(*facts.files, facts.components.found);
  facts.services = importers::find_services(*facts.files);
  std::set<std::string> programs;
  for (const Found& one : facts.components.found) {
    programs.insert(one.suggestion.programs.begin(), one.suggestion.programs.end());
    programs.insert(one.ecosystem->fetched_with);
  }
  const Provided tools = with_callers_tools(policy, *facts.files);
  for (const std::string& program : programs) {
    if (find_in_host_image(tools, program)) facts.host_programs.insert(program);
  }
}

}  // namespace

Facts read_facts(const Policy& policy, std::optional<project::Config> config) {
  Facts facts{.config = std::move(config),
              .files = std::make_shared<const project::Files>(project::Files::of(policy))};
  const project::Config none;
  const project::Config& given = facts.config ? *facts.config : none;
  const std::vector<project::Command> commands = all_commands(given);
  Words named;
  Words starts;
  for (const auto& entry : given.components.value_or(Environment())) named.push_back(entry.first);
  for (const project::Command& command : commands) starts.push_back(command.in);
  facts.components = ecosystems::find_components(*facts.files, named, starts);
  std::set<std::string> folders{""};
  for (const Found& one : facts.components.found) folders.insert(one.component.folder);
  for (const std::string& folder : folders)
    append(facts.versions, importers::read_version_files(facts.files->below(folder)));
  facts.config ? find_reached(facts, commands) : read_for_draft(facts, policy);
  return facts;
}

Plan plan_project(const Policy& policy, const DependencyOptions& options,
                  std::optional<project::Config> config) {
  validate(options);
  return resolve(policy, options, read_facts(policy, std::move(config)));
}

Plan plan_in(const std::filesystem::path& folder, const Plan& plan) {
  Policy policy = plan.policy;
  const std::string checkout = plan.own_checkout();
  // A pattern that is a whole path names the user's checkout, and must hold in this one too.
  for (auto* patterns : {&policy.hide, &policy.show}) {
    for (const std::filesystem::path given : std::vector(*patterns)) {
      const std::string real =
          host::real_path(given.parent_path()).value_or(given.parent_path()) / given.filename();
      if (given.is_absolute() && is_within(real, checkout))
        patterns->push_back(real.substr(checkout.size()));
    }
  }
  policy.workspace = workspace::find_workspace(folder);
  policy.mode = std::min(policy.mode.value_or(Mode::scratch), Mode::scratch);
  Plan moved = plan_project(policy, plan.dependencies, plan.config);
  moved.checkout = checkout;
  if (moved.dependencies.host_project.empty()) moved.dependencies.host_project = checkout;
  return plan.cell ? for_cell(std::move(moved), *plan.cell) : moved;
}

Plan plan_for_work(const Policy& policy, const DependencyOptions& options,
                   const ConfigSource& source, const std::optional<std::string>& wanted,
                   const std::stop_token& stop) {
  return project::refusing_mistakes([&] {
    Plan plan;
    try {
      plan = plan_project(policy, options, project::load_config(policy, source, stop));
      plan.warnings.clear();  // They are about the draft's commands.
    } catch (const document::Invalid& error) {
      if (wanted) throw;
      plan = plan_project(policy, options, project::Config());
      plan.warnings.push_back(cat("the config is not used: ", error.what()));
    }
    if (!wanted) return plan;
    const auto cells = project::choose_cells(plan.config, wanted);
    if (cells.size() > 1)
      plan.warnings.push_back("this is the first cell, " + quote(cells[0].name));
    services::check_services(policy, cells[0].profile);
    return for_cell(std::move(plan), cells[0]);
  });
}

}  // namespace cordon::environment
