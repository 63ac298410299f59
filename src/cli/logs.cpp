#include <unistd.h>

#include "background/journal/lines.hpp"
#include "base/host/outlet.hpp"
#include "base/host/stop.hpp"
#include "base/model/refusal.hpp"
#include "cli/background.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cordon/json.hpp"

namespace cordon::cli {
namespace {

int logs_main(const Arguments& arguments) {
  const ReadOptions options{.stream = arguments.has("stderr") ? Stream::err : Stream::out,
                            .from_byte = arguments.count("from-byte").value_or(0),
                            .follow = arguments.has("follow")};
  host::EitherStop stop(stop_on_signals(), {});
  const host::StopFd stopped(stop.token());
  host::Outlet outlet(STDOUT_FILENO);
  // As in `logs -f | grep -m1 ready`, where the command may never write again.
  const host::StopOn reader_left(outlet.watch_fd(), 0, stop);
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

}  // namespace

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

}  // namespace cordon::cli
