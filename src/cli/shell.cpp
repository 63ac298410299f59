#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "base/host/log.hpp"
#include "base/os/proc.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

// An image's own startup files would replace a prompt that came in a variable.
constexpr const char* interactive_shell = R"sh(
command -v bash > /dev/null || PS1='(cordon $CORDON_SANDBOX) $PWD $ ' exec /bin/sh -i
exec bash --rcfile /dev/fd/3 3<<'END'
exec 3<&-
PS1='(cordon $CORDON_SANDBOX) \w \$ '
if [ -z "$NO_COLOR" ] && [ "$TERM" != dumb ]; then
  PS1='\[\e[1;33m\](cordon $CORDON_SANDBOX)\[\e[0m\] \w \$ '
  alias ls='ls --color=auto'
fi
END
)sh";

/// Without a terminal, the shell reads a script from stdin.
Result run_shell(const std::string& id, Request request, const std::stop_token& stop) {
  background::Purpose purpose{.kind = background::Purpose::Kind::shell};
  const Io io{Descriptor{STDIN_FILENO}, Descriptor{STDOUT_FILENO}, Descriptor{STDERR_FILENO}};
  request.env["CORDON_SANDBOX"] = id;
  if (::isatty(STDIN_FILENO) == 0) {
    request.argv = shell("command -v bash > /dev/null && exec bash; exec /bin/sh").argv;
    return background::call(id, request, purpose, io, stop);
  }
  request.argv = shell(interactive_shell).argv;
  return call_with_terminal(id, request, purpose, io, stop);
}

void tell_changes(const std::string& id, bool has_closed) {
  const auto told = guarded([&] {
    const changes::Access access = background::access_to(id);
    if (!access.store.about().is_copy) return false;
    const Diff diff = changes::diff(access, {.patch = DiffOptions::Patch::none}, {});
    for (const std::string& warning : diff.warnings) {
      if (!has_closed) log::warn(warning);
    }
    if (access.store.count_unapplied() > 0) print(stat_of(diff, 20), STDERR_FILENO);
    return true;
  });
  if (!told) log::warn("the changes cannot be shown: " + told.error().message);
  if (!background::has_kept_changes(id)) return;
  const changes::Store store(journal::changes_folder() / id);
  if (store.count_unapplied() > 0) {
    if (has_closed && host::status_of(store.folder() / changes::patch_name))
      log::info(cat("they are kept in ", store.folder() / changes::patch_name));
    log::info("to review them: cordon diff " + id);
    log::info("to take them:   cordon apply " + id);
  }
  if (store.count_untaken_refs() > 0)
    log::info(cat("to take the commits that were made in it: cordon apply ", id, " --branch NAME"));
}

int shell_in_new_sandbox(const Arguments& arguments) {
  const auto stop = stop_on_signals();
  const auto read_own = [&] {
    Policy policy = read_policy(arguments);
    if (!arguments.has("workspace-path")) policy.workspace_path = WorkspacePath::host;
    return read_plan(policy, arguments, stop);
  };
  background::Job job = read_job(arguments, read_own, stop);
  Request request = read_place(arguments, job.plan.policy.workspace);
  if (!job.plan.policy.root) request.user.clear();
  job.plan.is_for_mending = true;
  background::TiedSandbox sandbox(os::own_executable(), job, stop);
  for (const std::string& warning : sandbox.warnings()) log::warn(warning);

  Result result = run_shell(sandbox.id(), request, stop);
  for (const std::string& warning : sandbox.warnings()) std::erase(result.warnings, warning);
  result.sandbox.cleanup = sandbox.close();
  const int status = conclude(result, false);
  if (background::has_kept_changes(sandbox.id())) tell_changes(sandbox.id(), true);
  const background::Losses losses = background::losses_of(sandbox.id());
  for (const std::string& warning : losses.warnings) log::warn(warning);
  if (!losses.lacks_files) return status;
  log::error("not all of the changes could be kept");
  return status != 0 ? status : 125;
}

int shell_main(const Arguments& arguments) {
  arguments.operands(0);
  if (!arguments.has("in")) return shell_in_new_sandbox(arguments);
  const std::string id = journal::find_id(arguments.text("in").value_or(""));
  refuse_fixed_options(arguments, {{"", {name_option, from_option}},
                                   profile_options(),
                                   config_options(),
                                   dependency_options()});
  const Result result = run_shell(id, read_warm_request(arguments, read_place), stop_on_signals());
  const int status = conclude(result, false);
  if (std::holds_alternative<NotStarted>(result.ending)) return status;
  const bool is_open = static_cast<bool>(journal::open_control(journal::entries_folder() / id));
  if (is_open || background::has_kept_changes(id)) tell_changes(id, false);
  return status;
}

}  // namespace

Subcommand shell_subcommand() {
  return {
      .name = "shell",
      .summary = "open a shell in a copy of the project",
      .usage = "[options]",
      .description =
          "The sandbox has the dependencies that 'verify' would have, and the workspace at its\n"
          "own path. The mode is scratch, and the timeout 24h, unless a flag says otherwise.\n"
          "When the shell ends, its changes are kept for 'cordon diff' and 'cordon apply'.\n\n"
          "  cordon shell --allow-read registries\n"
          "  cordon shell --profile default\n"
          "  cordon shell --in \"$id\"",
      .groups = with_policy_options(
          {{"Options",
            {{"in", "ID", "open it in this warm sandbox, which then stays open"},
             name_option,
             from_option,
             workdir_option}},
           profile_options(),
           config_options(),
           dependency_options()}),
      .run = shell_main};
}

}  // namespace cordon::cli
