// Which tools a plan needs, and in which versions. Pure.
#include "ecosystems/debian.hpp"
#include "environment/resolve.hpp"

namespace cordon::environment {
namespace {

using ToolKind = project::Tool::Kind;

project::Tool& entry_for(std::vector<project::Tool>& tools, const std::string& name,
                         const std::string& source) {
  for (project::Tool& tool : tools) {
    if (tool.name == name) return tool;
  }
  return tools.emplace_back(project::Tool{name, "", source, ToolKind::call});
}

void note_use(std::vector<project::Tool>& tools, const std::string& name,
              const std::string& source) {
  entry_for(tools, name, source).is_called = true;
  for (const std::string& other : ecosystems::installable(name)->needs)
    note_use(tools, other, source);
}

/// In the order in which they count: a component's own version files before those of the others.
std::vector<project::Tool> stated_versions(const Plan& plan, const Facts& facts) {
  std::vector<project::Tool> own;
  std::vector<project::Tool> of_manifests;
  std::vector<project::Tool> others = facts.version_files.at("");
  for (const Found& one : facts.components.found) {
    const auto is_it = [&](const ecosystems::Component& used) {
      return used.folder == one.component.folder && used.ecosystem == one.component.ecosystem;
    };
    if (none_of(plan.components, is_it)) continue;
    append(of_manifests, one.versions);
    for (std::string folder = one.component.folder; !folder.empty(); folder = folder_of(folder))
      append(others, facts.version_files.at(folder));
    for (const project::Tool& tool : facts.version_files.at(one.component.folder)) {
      const auto* kind = ecosystems::installable(tool.name);
      if (kind != nullptr && has_item(one.ecosystem->tools, kind->programs.at(0)))
        own.push_back(tool);
    }
  }
  append(own, others);
  append(own, facts.tools_of_ci);
  append(own, of_manifests);
  std::stable_sort(own.begin(), own.end(), [](auto& a, auto& b) { return a.kind < b.kind; });
  return own;
}

}  // namespace

void note_version(std::vector<project::Tool>& tools, const project::Tool& stated, bool overrides) {
  project::Tool& tool = entry_for(tools, stated.name, stated.source);
  if (overrides || tool.kind == ToolKind::call) {
    if (tool.kind == ToolKind::range) tool.ranges.push_back(tool.version);
    tool = {stated.name, stated.version, stated.source, stated.kind,
            tool.ranges, tool.is_called, stated.others};
  } else if (stated.kind == ToolKind::range && stated.version != tool.version &&
             !has_item(tool.ranges, stated.version) && tool.ranges.size() < 100) {
    tool.ranges.push_back(stated.version);
  }
  if (stated.kind == ToolKind::config || stated.is_called)
    note_use(tools, stated.name, stated.source);
}

void note_call(std::vector<project::Tool>& tools, std::vector<std::string>& system_programs,
               const project::Program& program) {
  const auto* tool = ecosystems::installable_with(program.name);
  // The base's own compilers come first: only they are sure to suit its libraries.
  if (!ecosystems::debian::package_with(program.name).empty()) {
    if (!has_item(system_programs, program.name)) system_programs.push_back(program.name);
  } else if (tool != nullptr) {
    note_use(tools, tool->name, program.source);
  }
}

void resolve_tools(Plan& plan, const Facts& facts) {
  for (const project::Tool& tool : plan.config.tools) note_version(plan.tools, tool);
  std::set<std::string> seen;
  for (project::Tool tool : stated_versions(plan, facts)) {
    const std::string what = cat(tool.name, " ", tool.version);
    if (!seen.insert(cat(what, '\0', tool.source)).second) continue;
    const ecosystems::Installable* kind = ecosystems::installable(tool.name);
    const auto version = kind == nullptr ? std::nullopt : kind->read_version(tool.version);
    if (!version) {
      plan.left_out.push_back({what, tool.source,
                               kind == nullptr ? "Cordon installs no such tool"
                                               : "Cordon installs only numbered releases"});
      continue;
    }
    tool.name = kind->name;
    tool.version = *version == "latest" ? "*" : *version;
    note_version(plan.tools, tool);
    const project::Tool& taken = entry_for(plan.tools, tool.name, "");
    if (tool.kind == ToolKind::pin && taken.version != tool.version)
      plan.left_out.push_back(
          {what, tool.source,
           cat("a sandbox has one ", tool.name, ", and ", taken.source, " decides")});
  }
  for (const std::string& mistake : facts.mistakes)
    plan.warnings.push_back("no version is taken from " + mistake);

  std::vector<std::string>
      of_scripts;  // They do not decide the base, since a script may never get there.
  for (const project::Profile& profile : plan.config.profiles) {
    for (const project::Program& program : profile.programs)
      note_call(plan.tools, plan.system_programs, program);
    for (const project::Command& step : profile.steps()) {
      for (const ecosystems::Call& call : ecosystems::find_calls(step.run, step.in)) {
        if (!call.is_conditional)
          note_call(plan.tools, plan.system_programs, {call.program(), step.source});
      }
      const auto called = facts.called.find({step.in, step.run});
      if (called == facts.called.end()) continue;
      for (const std::string& program : called->second)
        note_call(plan.tools, of_scripts, {program, step.source});
    }
  }
  for (const project::Check& check : plan.config.checks)
    note_call(plan.tools, of_scripts, {check.command.at(0), ""});
  for (const project::Command& command : plan.config.fetch.commands) {
    for (const ecosystems::Call& call : ecosystems::find_calls(command.run, command.in)) {
      if (!call.is_conditional)
        note_call(plan.tools, plan.system_programs, {call.program(), command.source});
    }
  }
}

}  // namespace cordon::environment
