#include <fcntl.h>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "cli/verify_display.hpp"
#include "environment/fetch/fetch.hpp"
#include "environment/open.hpp"
#include "environment/resolve.hpp"
#include "project/load.hpp"
#include "verify/cells.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

/// What a verification would find before its first command.
std::vector<std::string> what_is_lacking(environment::Plan plan, const std::stop_token& stop) {
  plan.policy.mode = std::min(Mode::scratch, plan.policy.max_mode.value_or(Mode::scratch));
  plan.policy.build = false;
  plan = environment::for_cell(plan, project::choose_cells(plan.config, std::nullopt).front());
  environment::Sandbox sandbox;
  sandbox.launch(plan, environment::provide(plan, stop), stop);
  return sandbox.preflight.value().problems(preflight::Remedies::none);
}

/// Says what the sandbox lacks, and returns the command to go on with.
std::string advise(const environment::Plan& plan, const std::stop_token& stop) {
  const project::Profile& profile = plan.config.profiles.at(0);
  const auto programs = mapped(profile.programs, &project::Program::name);
  if (!programs.empty()) print(paragraph("it needs: " + join(programs, ", ")));
  std::vector<std::string> lacks;
  try {
    lacks = what_is_lacking(plan, stop);
  } catch (const std::exception& error) {
    print(paragraph(cat("the sandbox could not be asked for its tools: ",
                        project::NotRun::from(error).what())));
    return "cordon doctor";
  }
  if (!programs.empty() && lacks.empty()) print("the sandbox has all of them\n");
  for (const std::string& lack : lacks) print(paragraph(lack));
  const bool has_images = plan.config.base || any_of(profile.services, [](const auto& one) {
                            return one.image.has_value();
                          });
  return cat("cordon verify",
             lacks.empty() && profile.matrix.empty() && !plan.config.base ? "" : " --build",
             has_images && plan.policy.pull == Pull::never ? " --pull missing" : "");
}

/// Returns the exit status of `verify`.
int try_draft(const Arguments& arguments, const std::stop_token& stop) {
  VerifyAllOptions options{.each = {.dependencies = read_dependency_options(arguments)}};
  const VerifyDisplay display(options, STDOUT_FILENO, arguments.has("verbose"),
                              command_to_run_again(arguments));
  const verification::Outcome done = verification::verify_cells(
      read_verify_policy(arguments), options, verification::Scope::one_profile, stop);
  print_rest(done.verdicts, display.has_cells(), command_to_run_again(arguments), STDOUT_FILENO);
  const int status = exit_status(done.verdicts);
  // A not_run has its own remedy.
  if (status == 0) print("next: commit .cordon.yml\n");
  if (status == 1)
    print(
        "next: if these tests pass elsewhere, look into it with 'cordon shell --profile "
        "default'\n");
  return status;
}

int init_main(const Arguments& arguments) {
  arguments.operands(0);
  const Policy policy =
      policy::without_network(project::sandboxed_policy(read_policy(arguments), Mode::read_only));
  const DependencyOptions options = read_dependency_options(arguments);
  environment::validate(options);
  for (const char* name : workspace::config_names) {
    if (project::Files(policy.workspace).has(name))
      throw Refusal(Code::invalid_request, cat(name, " exists, and was left as it is"),
                    "edit it, or remove it first");
  }
  const auto extent =
      arguments.has("matrix") ? environment::Extent::all_cells : environment::Extent::all_profiles;
  const environment::Facts facts = project::refusing_mistakes(
      [&] { return environment::read_facts(policy, std::nullopt, extent); });
  environment::Draft draft = environment::draft(facts);
  if (draft.config.profiles.empty()) throw environment::no_project_in(policy.workspace);
  const environment::Plan plan = environment::resolve(policy, {}, facts);
  for (const project::Tool& tool : plan.tools) {
    if (tool.kind == project::Tool::Kind::ci && tool.version != "*" &&
        draft.config.profiles[0].matrix.empty())
      draft.remarks.tools.push_back(tool);
  }
  const std::filesystem::path path = policy.workspace / workspace::config_names[0];
  const std::string what = cat("cannot write '", path, "'");
  const os::Fd file =
      os::checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), what);
  os::write_all(file.get(), project::to_yaml(draft.config, draft.remarks), what);

  const auto& profiles = draft.config.profiles;
  std::vector<std::string> lines{
      cat("wrote ", path, draft.kinds.empty() ? "" : " for ", join(draft.kinds, ", "))};
  if (profiles.size() > 1)
    lines.push_back("its profiles are " + join(mapped(profiles, &project::Profile::name), ", "));
  append(lines, draft.notes);
  for (const std::string& line : lines) print(paragraph(line));
  const std::stop_token stop = stop_on_signals();
  if (options.build) return try_draft(arguments, stop);
  print(cat("next: ", advise(plan, stop), '\n'));
  return 0;
}

}  // namespace

Subcommand init_subcommand() {
  return {
      .name = "init",
      .summary = "write a first .cordon.yml",
      .usage = "[options]",
      .description =
          "Writes the plan that 'cordon env' shows into .cordon.yml, from the project's CI files\n"
          "and manifests, and names the next step. With --build it then runs 'cordon verify\n"
          "--build', and exits as that does. It overwrites nothing.",
      .groups = {{"Options",
                  {workspace_option,
                   toolchain_option,
                   {"matrix", "", "write every cell of CI's matrix, not only the newest"}}},
                 dependency_options(),
                 engine_options()},
      .run = init_main};
}

}  // namespace cordon::cli
