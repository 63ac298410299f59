#include <unistd.h>

#include "base/os/proc.hpp"
#include "base/os/special_files.hpp"
#include "cli/background.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "serve/server.hpp"

namespace cordon::cli {
namespace {

background::Job job_of(const std::vector<std::string>& flags, const std::stop_token& stop) {
  const Arguments arguments(open_subcommand().groups, flags, false);
  if (const auto& mistake = arguments.mistake()) usage_error(*mistake);
  return read_open_job(arguments, stop);
}

int serve_main(const Arguments& arguments) {
  arguments.operands(0);
  os::raise_open_files_limit();
  serve::serve({os::own_executable(), job_of}, STDIN_FILENO, STDOUT_FILENO, stop_on_signals());
  return interrupted_status(0);
}

}  // namespace

Subcommand serve_subcommand() {
  return {.name = "serve",
          .summary = "serve sandboxes and verdicts to a program, as JSON-RPC on stdio",
          .usage = "",
          .description =
              "For a client in another language, such as the Python package. The client is the\n"
              "operator: it may give any option. When stdin closes, so do its sandboxes.",
          .run = serve_main,
          .executes = false};
}

}  // namespace cordon::cli
