#include "environment/facts.hpp"

#include "base/host/files.hpp"
#include "environment/fetch/fetch.hpp"
#include "environment/resolve.hpp"
#include "importers/containers.hpp"
#include "importers/version_files.hpp"
#include "preflight/steps.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "services/services.hpp"
#include "workspace/workspace.hpp"

namespace cordon::environment {
namespace {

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

using preflight::Step;

/// A loop, or a script that starts programs, may go anywhere. So may a tool that finds no manifest
/// of its own where it starts.
bool may_use(const Step& step, const Found& one, const std::vector<Found>& all) {
  const std::string& folder = one.component.folder;
  return step.repeats || is_in(step.folder, folder) ||
         any_of(step.calls(), [&](const ecosystems::Call& call) {
           const auto is_its_own = [&](const Found& other) {
             return !other.component.source.empty() && other.ecosystem->owns(call) &&
                    (other.component.folder.empty() || call.reaches(other.component.folder));
           };
           return call.reaches(folder) || (one.ecosystem->owns(call) && !any_of(all, is_its_own));
         });
}

/// As for a root whose test script only calls those of its folders.
void find_what_it_calls(Found& one, const std::vector<Step>& steps, const Facts& facts) {
  const auto is_below = [&](const Found& other) { return ecosystems::is_around(one, other); };
  for (const Found& other : facts.components.found) {
    const std::string& folder = other.component.folder;
    if (!is_below(other)) continue;
    const auto tests_it = [&](const ecosystems::Call& call) {
      return other.ecosystem->owns(call) && call.reaches(folder) && !call.is_conditional &&
             contains(join(call.words, " "), "test");
    };
    for (const Step& step : steps) {
      const auto calls_it = [&](const ecosystems::Call& call) {
        return other.ecosystem->owns(call);
      };
      if (any_of(step.calls(), calls_it) && may_use(step, other, facts.components.found))
        one.reaches.push_back(folder);
      if (any_of(step.calls(), tests_it)) one.tests.push_back(folder);
    }
  }
}

void note_calls(Facts& facts, const std::vector<project::Command>& commands,
                const std::vector<Step>& steps) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const ecosystems::Call& call : steps[i].indirect) {
      if (!call.is_conditional)
        facts.called[{commands[i].in, commands[i].run}].insert(call.program());
    }
  }
}

/// The tests use a service if they, or their settings, have its address.
void sort_services(Facts& facts) {
  const auto& own = facts.suites.devcontainer;
  const bool has_own = own && !own->profile.services.empty();
  facts.other_services = has_own ? own->profile.services : facts.suites.of_compose;
  std::size_t files_read = 0;
  for (const std::string& path : facts.files->list()) {
    if (facts.other_services.empty() || files_read > 2000) break;
    if (!contains_any(lowercase(path), {"test", "spec"}) || contains(path, "compose")) continue;
    const std::string text = replace_all(replace_all(facts.files->text(path), " ", ""), "\"", "");
    ++files_read;
    std::erase_if(facts.other_services, [&](const project::Service& service) {
      const bool is_used =
          any_of(importers::signs_of(service), [&](auto& sign) { return contains(text, sign); });
      if (is_used) facts.used_services.push_back(service);
      return is_used;
    });
  }
}

void note_mentions(Facts& facts) {
  if (facts.suites.all.empty()) return;
  std::string text = facts.files->text(".gitlab-ci.yml") + facts.files->text("Makefile");
  for (const std::string& path : facts.files->list()) {
    if (text.size() < document::max_document &&
        (path.starts_with(".github/workflows/") || path.starts_with(".github/actions/") ||
         path.starts_with(".gitlab/")))
      text += facts.files->text(path);
  }
  for (const Found& one : facts.components.found) {
    if (!facts.suites.unread.empty() || !facts.suites.mistakes.empty() ||
        contains(text, base_name(one.component.folder)))
      facts.named_by_ci.insert(one.component.folder);
  }
}

void read_ci(Facts& facts, const Policy& policy) {
  if (facts.config && facts.config->tools_of_ci)
    return void(facts.tools_of_ci = *facts.config->tools_of_ci);
  const std::string commit = facts.config ? facts.config->commit : "";
  ci::Suites suites = ci::read_suites(
      commit.empty() ? project::tree_of(*facts.files) : project::tree_at(policy, commit),
      *facts.files, facts.extent == Extent::all_cells ? ci::Cells::all : ci::Cells::first);
  facts.tools_of_ci = suites.tools();
  if (!facts.config) facts.suites = std::move(suites);
}

void read_for_draft(Facts& facts) {
  ecosystems::add_suggestions(*facts.files, facts.components.found);
  for (Found& one : facts.components.found) {
    std::vector<project::Command> commands;
    for (const Words* runs : {&one.suggestion.compile, &one.suggestion.commands}) {
      for (const std::string& run : *runs) commands.push_back({run, one.component.folder});
    }
    const std::vector<Step> steps = preflight::read_steps(commands, *facts.files);
    note_calls(facts, commands, steps);
    find_what_it_calls(one, steps, facts);
  }
  for (const ci::Suite& suite : facts.suites.all) {
    const std::vector<project::Command> commands = suite.profile.steps();
    note_calls(facts, commands, preflight::read_steps(commands, *facts.files));
  }
  if (facts.suites.all.empty()) sort_services(facts);
  note_mentions(facts);
  const std::string settings =
      facts.files->text("package.json") + facts.files->text(".pre-commit-config.yaml");
  const auto has = [&](std::string_view name) {
    return contains(settings, name) || any_of(project::tree_of(*facts.files).list(""),
                                              [&](auto& path) { return contains(path, name); });
  };
  facts.formatters = {.has_prettier = has("prettier") || has("oxfmt"),
                      .has_yamllint = has("yamllint")};
}

/// Those of the component's manifests, and of the version files in its folder and above.
void read_versions(Facts& facts, const std::string& folder, Found* one) {
  const auto read = [&](const std::string& place, auto reader, bool tells) {
    std::vector<project::Tool> tools;
    try {
      tools = reader(facts.files->below(place));
    } catch (const document::Invalid& error) {
      if (tells) facts.mistakes.push_back(child_path(place, error.what()));
    }
    std::erase_if(tools, [](const project::Tool& tool) { return trim(tool.version).empty(); });
    for (project::Tool& tool : tools) tool.source = project::path_from(place, tool.source);
    return tools;
  };
  // Whatever reads a manifest next names its mistake.
  if (one != nullptr && one->ecosystem->versions != nullptr)
    one->versions = read(folder, one->ecosystem->versions, false);
  for (std::string place = folder; !facts.version_files.contains(place); place = folder_of(place))
    facts.version_files[place] = read(place, importers::read_version_files, true);
}

}  // namespace

Facts read_facts(const Policy& policy, std::optional<project::Config> config, Extent extent) {
  Facts facts{.config = std::move(config),
              .extent = extent,
              .files = std::make_shared<const project::Files>(project::Files::of(policy))};
  const project::Config none;
  const project::Config& given = facts.config ? *facts.config : none;
  const std::vector<project::Command> commands = all_commands(given);
  const std::vector<Step> steps = preflight::read_steps(commands, *facts.files);
  note_calls(facts, commands, steps);
  std::vector<ecosystems::Call> calls;
  for (const Step& step : steps) append(calls, step.calls());
  read_ci(facts, policy);
  for (const ci::Suite& suite : facts.suites.all) append(calls, suite.calls);
  const Words named =
      mapped(given.components.value_or(Environment()), &Environment::value_type::first);
  facts.components = ecosystems::find_components(*facts.files, named, calls);
  read_versions(facts, "", nullptr);
  for (Found& one : facts.components.found) {
    read_versions(facts, one.component.folder, &one);
    if (any_of(steps, [&](const Step& step) { return may_use(step, one, facts.components.found); }))
      facts.reached.insert(one.component.folder);
  }
  if (!facts.config) read_for_draft(facts);
  return facts;
}

Plan plan_project(const Policy& policy, const DependencyOptions& options,
                  std::optional<project::Config> config, Extent extent) {
  validate(options);
  return resolve(policy, options, read_facts(policy, std::move(config), extent));
}

Policy policy_in(const std::filesystem::path& folder, Policy policy, const std::string& checkout) {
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
  return policy;
}

void stand_in_for(const std::filesystem::path& checkout, Plan& plan) {
  plan.checkout = checkout;
  if (plan.dependencies.host_project.empty()) plan.dependencies.host_project = checkout;
}

Plan plan_in(const std::filesystem::path& folder, const Plan& plan) {
  const Policy policy = policy_in(folder, plan.policy, plan.own_checkout());
  for (const auto& component : plan.config.components.value_or(Environment())) {
    if (!std::filesystem::exists(policy.workspace / component.first))
      throw project::NotRun(Basis::config_error, "it has no folder " + quote(component.first));
  }
  Plan moved = plan_project(policy, plan.dependencies, plan.config);
  stand_in_for(plan.own_checkout(), moved);
  moved.commit = plan.commit;
  moved.is_drafted = plan.is_drafted;
  if (plan.is_drafted) moved.left_out = plan.left_out;

  return plan.cell ? for_cell(std::move(moved), *plan.cell) : moved;
}

Plan plan_for_work(const Policy& policy, const DependencyOptions& options,
                   const ConfigSource& source, const std::optional<std::string>& wanted,
                   const std::stop_token& stop) {
  return project::refusing_mistakes([&] {
    Plan plan;
    try {
      plan = plan_project(policy, options, project::load_config(policy, source, stop),
                          wanted ? Extent::all_profiles : Extent::default_profile);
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
