#include <fcntl.h>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "environment/open.hpp"
#include "environment/resolve.hpp"
#include "project/load.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

/// What a verification would find before its first command.
std::vector<std::string> what_is_lacking(environment::Plan plan, const std::stop_token& stop) {
  try {
    plan.policy = policy::without_network(plan.policy);
    plan.policy.mode = std::min(Mode::scratch, plan.policy.max_mode.value_or(Mode::scratch));
    plan.policy.build = false;
    plan = environment::for_cell(plan, project::choose_cells(plan.config, std::nullopt).front());
    environment::Sandbox sandbox;
    sandbox.launch(plan, environment::provide(plan, stop), stop);
    const std::vector<std::string> notes = sandbox.preflight.value().problems();
    return notes.empty() ? std::vector<std::string>{"the sandbox has all of them"} : notes;
  } catch (const std::exception& error) {
    return {
        cat("the sandbox could not be asked for its tools: ", project::NotRun::from(error).what())};
  }
}

int init_main(const Arguments& arguments) {
  arguments.operands(0);
  const Policy policy = project::sandboxed_policy(read_policy(arguments), Mode::read_only);
  for (const char* name : workspace::config_names) {
    if (project::Files(policy.workspace).has(name))
      throw Refusal(Code::invalid_request, cat(name, " exists, and was left as it is"),
                    "edit it, or remove it first");
  }
  const environment::Facts facts =
      project::refusing_mistakes([&] { return environment::read_facts(policy, std::nullopt); });
  const environment::Draft draft = environment::draft(facts);
  if (draft.config.profiles.empty()) throw environment::no_project_in(policy.workspace);

  const std::filesystem::path path = policy.workspace / workspace::config_names[0];
  const std::string what = cat("cannot write '", path, "'");
  const os::Fd file =
      os::checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), what);
  os::write_all(file.get(), project::to_yaml(draft.config, draft.remarks), what);
  std::vector<std::string> tools;
  for (const project::Program& program : draft.config.profiles[0].programs)
    tools.push_back(program.name);
  std::vector<std::string> lines{cat("wrote ", path, " for ", join(draft.kinds, ", ")),
                                 "it needs: " + join(tools, ", ")};
  append(lines, what_is_lacking(environment::resolve(policy, {}, facts), stop_on_signals()));
  append(lines, draft.notes);
  for (const std::string& line : lines) print(paragraph(line));
  return 0;
}

}  // namespace

Subcommand init_subcommand() {
  return {.name = "init",
          .summary = "write a first .cordon.yml",
          .usage = "[options]",
          .description =
              "Writes the plan that 'cordon env' shows into .cordon.yml, and lists the tools and\n"
              "packages that it needs and the sandbox lacks. It overwrites nothing.",
          .groups = {{"Options", {workspace_option, toolchain_option}}, engine_options()},
          .run = init_main};
}

}  // namespace cordon::cli
