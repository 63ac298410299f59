// 'run' and 'plan'.

#include <unistd.h>

#include "base/document/value.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "changes/access.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cli/terminal.hpp"
#include "cordon/json.hpp"
#include "cordon/sandbox.hpp"
#include "environment/open.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

Io io_for(const Arguments& arguments) {
  Io io;
  if (arguments.has("interactive")) io.input = Descriptor{STDIN_FILENO};
  if (!arguments.has("json")) {
    // A patch on stdout has that to itself.
    io.out = Descriptor{reports_on_stdout(arguments, {"patch"}) ? STDERR_FILENO : STDOUT_FILENO};
    io.err = Descriptor{STDERR_FILENO};
  }
  return io;
}

void hint_at_shell(const Arguments& arguments, const Request& request) {
  if (request.argv.size() == 1 && !arguments.has("tty") && ::isatty(STDIN_FILENO) != 0 &&
      is_one_of(base_name(request.argv[0]), {"bash", "sh", "zsh", "fish", "dash", "ash"}))
    log::info("hint: this has no terminal; 'cordon shell' gives one, and so does 'run -t'");
}

Result run_command(sandbox::Session& session, Request request, const Arguments& arguments,
                   const std::stop_token& stop) {
  if (!arguments.has("tty")) return session.run(request, io_for(arguments), stop);
  const HostTerminal terminal;
  request.env.merge(HostTerminal::variables());
  Result result = session.run(
      request, HostTerminal::attached(io_for(arguments)), stop,
      {.controls = {.terminal = HostTerminal::window(), .resizes = terminal.resizes()}});
  HostTerminal::restore_after(result);
  return result;
}

/// After any ending that leaves the sandbox open, since a failed command's changes count too.
/// Returns why the file does not have them all.
std::optional<std::string> write_patch(sandbox::Session& session, const host::OutputFile& file,
                                       Result& result) {
  try {
    changes::Local local(session);
    file.write_pieces([&](const host::OutputFile::Sink& sink) {
      append(result.warnings, changes::diff(local.access(), {}, {}, sink).warnings);
    });
    if (local.access().store.changes().unknown.empty()) return std::nullopt;
    return "--patch: the patch lacks some of the changes";
  } catch (const std::exception& error) {
    return cat("--patch: no patch could be made: ", error.what());
  }
}

Result run_once(const Arguments& arguments, const std::optional<host::OutputFile>& patch_file,
                std::optional<std::string>& patch_problem) {
  Policy policy = read_policy(arguments);
  const bool wants_patch = arguments.has("patch");
  if (wants_patch && !arguments.has("mode")) policy.mode = Mode::scratch;
  const Request request = read_request(arguments, workspace::find_workspace(policy.workspace));
  if (wants_patch && request.mode.value_or(policy.mode.value_or(Mode::scratch)) != Mode::scratch)
    usage_error("--patch: only a scratch copy has changes");
  hint_at_shell(arguments, request);
  const auto stop = stop_on_signals();
  environment::Sandbox opened;
  sandbox::Session& session = opened.session;
  try {
    opened.open({.policy = sandbox::policy_for(policy, request), .tracks_changes = wants_patch},
                stop);
  } catch (const std::exception& error) {
    return session.refused(error);
  }
  Result result = run_command(session, request, arguments, stop);
  if (patch_file && !std::holds_alternative<NotStarted>(result.ending))
    patch_problem = write_patch(session, *patch_file, result);
  session.close_without_waiting(result.sandbox);
  return result;
}

Result run_in_warm_sandbox(const Arguments& arguments) {
  if (arguments.has("patch")) usage_error("--patch: for a warm sandbox, use 'cordon diff ID'");
  const std::string id = arguments.text("in").value_or("");
  const Request request = read_warm_request(arguments);
  hint_at_shell(arguments, request);
  if (arguments.has("tty"))
    return call_with_terminal(id, request, {}, io_for(arguments), stop_on_signals());
  return run_in(id, request, io_for(arguments), stop_on_signals());
}

int run_main(const Arguments& arguments) {
  const auto file = claim_output(arguments, "result");
  const auto patch_file = claim_output(arguments, "patch");
  std::optional<std::string> patch_problem;
  Result result;
  try {
    result = arguments.has("in") ? run_in_warm_sandbox(arguments)
                                 : run_once(arguments, patch_file, patch_problem);
  } catch (const Refusal& refusal) {
    result.ending = NotStarted{refusal.reason()};
  }
  const int status = conclude(result, arguments.has("json"));
  if (file) write_output(file, to_json(result) + '\n');
  if (patch_problem) throw OutputFailure(*patch_problem);
  return status;
}

int plan_main(const Arguments& arguments) {
  const Policy policy = read_policy(arguments);
  const Request request = read_request(arguments, workspace::find_workspace(policy.workspace));
  const Preview preview = value_or_throw(plan(policy, request, stop_on_signals()));
  if (arguments.has("json")) {
    print_line(to_json(preview));
    return 0;
  }
  for (const std::string& warning : preview.warnings) log::warn(warning);
  if (!preview.manifest.empty()) {
    print_line(document::serialize_yaml(document::parse(preview.manifest)));
    return 0;
  }
  print_line(join(mapped(preview.argv, shell_word), " \\\n  "));
  return 0;
}

}  // namespace

Subcommand run_subcommand() {
  OptionGroup command = command_options();
  command.options.push_back({"in", "ID", "run it in this warm sandbox; see 'cordon open'"});
  OptionGroup output = run_output_options();
  append(output.options,
         {{"tty", "", "give the command a terminal, and forward stdin to it", 't'},
          {"patch", "FILE", "run in a scratch copy, and write what changed in it to FILE"}});
  return {.name = "run",
          .summary = "run one command in a throwaway container",
          .usage = "[options] (-- ARGV... | -c STRING | --request FILE)",
          .description =
              "Runs a command with no network, no capabilities and a read-only view of the\n"
              "workspace, unless options allow more. Exits with the command's status, or 124\n"
              "(stopped at a limit), 125 (not started, or lost), 126 (not executable), 127 (not\n"
              "found), 130 (cancelled) or 137 (out of memory). A command can use those numbers\n"
              "too; --json and --result tell the cases apart.\n\n"
              "  cordon run -- ls -l\n"
              "  cordon run --mode scratch --timeout 5m -c 'make && make test'",
          .groups = with_policy_options({command, output}),
          .takes_command = true,
          .run = run_main,
          .reports = {{"result", refused_result}}};
}

Subcommand plan_subcommand() {
  return {
      .name = "plan",
      .summary = "print the engine's command line for a run, and start no container",
      .usage = "[options] (-- ARGV... | -c STRING | --request FILE)",
      .description =
          "Takes the options of 'run' and prints what it would give to the engine. The\n"
          "command and its variables are not part of that: they travel over the container's\n"
          "stdin. With --json it also prints the resolved policy. For Kubernetes it prints the\n"
          "manifest of the Job.",
      .groups = with_policy_options({command_options(), run_output_options()}),
      .takes_command = true,
      .run = plan_main};
}

}  // namespace cordon::cli
