// 'start', and what follows a started command: 'logs', 'wait' and 'kill'.

#include <unistd.h>

#include "background/journal/entry.hpp"
#include "background/journal/lines.hpp"
#include "base/host/log.hpp"
#include "base/host/outlet.hpp"
#include "base/host/stop.hpp"
#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "base/text/units.hpp"
#include "cli/background.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cordon/json.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

Detached start_as_asked(const Arguments& arguments) {
  DetachOptions options{.executable = os::own_executable(),
                        .name = arguments.text("name").value_or("")};
  if (arguments.has("name")) journal::require_free_name(options.name);
  options.max_journal = arguments.size("max-journal").value_or(options.max_journal);
  if (arguments.has("interactive")) options.input = Descriptor{STDIN_FILENO};
  if (arguments.has("result"))
    options.result_file = operator_path(arguments, "result", LastName::replaced);
  if (const auto id = arguments.text("in")) {
    const Request request = read_warm_request(arguments);
    return value_or_throw(start_in(*id, request, options, stop_on_signals()));
  }
  const Policy policy = read_policy(arguments, {.limits = {.timeout = detached_timeout}});
  const Request request = read_request(arguments, workspace::find_workspace(policy.workspace));
  return value_or_throw(start_detached(policy, request, options, stop_on_signals()));
}

int start_main(const Arguments& arguments) {
  const auto file = claim_output(arguments, "result");
  try {
    const Detached started = start_as_asked(arguments);
    return announce(started, arguments, [&] { value_or_throw(kill_detached(started.id)); });
  } catch (const Refusal& refusal) {
    write_output(file, refused_result(refusal.reason()));
    throw;
  }
}

int logs_main(const Arguments& arguments) {
  const ReadOptions options{.stream = arguments.has("stderr") ? Stream::err : Stream::out,
                            .from_byte = arguments.count("from-byte").value_or(0),
                            .follow = arguments.has("follow")};
  host::EitherStop stop(stop_on_signals(), {});
  const host::StopFd stopped(stop.token());
  host::Outlet outlet(STDOUT_FILENO);
  // As in `logs -f | grep -m1 ready`, where the command may never write again.
  const host::StopOn reader_left(outlet.watch().fd, outlet.watch().events, stop);
  int write_error = 0;
  const auto write = [&](std::string_view bytes) {
    const auto outcome = outlet.write(bytes, stopped.get(), os::never);
    if (outcome == host::Outlet::Outcome::failed) write_error = errno;
    return outcome == host::Outlet::Outcome::written;
  };
  const bool as_json = arguments.has("json");
  journal::LineRecords lines(options.from_byte);
  const auto result = value_or_throw(read_journal(
      read_id(arguments), options,
      [&](std::string_view bytes) { return as_json ? write(lines.add(bytes)) : write(bytes); },
      stop.token()));
  if (result && as_json) write(cat(lines.finish(), "{\"exit\":", to_json(*result), "}\n"));
  if (write_error != 0)
    throw OutputFailure("cannot write to stdout: " + os::error_text(write_error));
  return interrupted_status(0);
}

int wait_main(const Arguments& arguments) {
  const std::string id = read_id(arguments);
  const auto time = arguments.duration("timeout").value_or(std::chrono::milliseconds::max());
  const std::stop_token stop = stop_on_signals();
  const auto result = value_or_throw(wait_detached_for(id, time, stop));
  if (result) return conclude(*result, arguments.has("json"));
  if (stop.stop_requested()) return interrupted_status(130);
  if (arguments.has("json")) {
    print_json({{"id", id}, {"state", "running"}});
  } else {
    log::error(cat(id, " is still running after ", format_duration(time)));
  }
  return 124;
}

int kill_main(const Arguments& arguments) {
  const Result result = value_or_throw(kill_detached(read_id(arguments)));
  if (arguments.has("json")) print_line(to_json(result));
  return cleanup_status(result.sandbox.cleanup);
}

}  // namespace

Subcommand start_subcommand() {
  OptionGroup command = command_options();
  command.options.push_back({"in", "ID", "run it in this warm sandbox, beside its other commands"});
  command.options.push_back(name_option);
  return {.name = "start",
          .summary = "start a command in the background, and print its id",
          .usage = "[options] (-- ARGV... | -c STRING | --request FILE)",
          .description =
              "As 'run', but it returns once the command has started, and the timeout is 24h\n"
              "unless one is set. The output goes to a journal: see 'logs', 'wait' and 'kill'.\n\n"
              "  cordon start --in \"$id\" -- npm run dev",
          .groups = with_policy_options(
              {command,
               {"Input and output",
                {{"interactive", "", "give the command this stdin", 'i'},
                 {"json", "", "print the id as JSON"},
                 {"result", "FILE", "write the result there as JSON, when the command ends"},
                 {"max-journal", "SIZE", "stop a run whose output outgrows this (default: 1G)"}}}}),
          .takes_command = true,
          .run = start_main,
          .reports = {{"result", refused_result}}};
}

Subcommand logs_subcommand() {
  return {.name = "logs",
          .summary = "print the output of a started command",
          .usage = "[options] ID",
          .description = "Prints the exact bytes. Interrupting it leaves the command running.",
          .groups = {{"Options",
                      {{"follow", "", "go on until the command ends", 'f'},
                       {"from-byte", "N", "start at this position, such as an earlier 'end'"},
                       {"stderr", "", "print stderr in place of stdout"},
                       {"json", "", "print each line with its 'end', then the result as 'exit'"}}}},
          .run = logs_main,
          .executes = false};
}

Subcommand wait_subcommand() {
  return {.name = "wait",
          .summary = "wait for a started command, and exit as 'run' would have",
          .usage = "[options] ID",
          .description =
              "Works long after the end, until 'gc' removes the journal. Interrupting it "
              "leaves\nthe command running.",
          .groups = {{"Options",
                      {json_option,
                       {"timeout", "DURATION",
                        "give up after this long, with 124; the command goes on"}}}},
          .run = wait_main,
          .executes = false};
}

Subcommand kill_subcommand() {
  return {
      .name = "kill",
      .summary = "end a started command",
      .usage = "[--json] ID",
      .description =
          "Ends its processes, and returns when they and its own container are gone. Exits with\n1 "
          "if that was not seen.",
      .groups = {{"Options", {json_option}}},
      .run = kill_main,
      .executes = false};
}

}  // namespace cordon::cli
