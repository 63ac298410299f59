#include "verify/init.hpp"

#include <fcntl.h>

#include "cordon/sandbox.hpp"
#include "model/refusal.hpp"
#include "posix/fd.hpp"
#include "project/files.hpp"
#include "project/load.hpp"
#include "sandbox/workspace.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"
#include "verify/host_tools.hpp"
#include "verify/kinds.hpp"

namespace cordon::verification {
namespace {

using Words = std::vector<std::string>;

Words notes_on_tools(const Policy& policy, const Words& tools, const std::stop_token& stop) {
  Request request = shell(R"(for tool; do command -v "$tool" > /dev/null || echo "$tool"; done)");
  request.argv.emplace_back("sh");
  append(request.argv, tools);
  const Result result = run(policy, request, {}, stop);
  if (!result.succeeded())
    return {"the sandbox could not be asked for its tools: the question " +
            describe(result.ending)};
  Words notes;
  for (const auto missing : split(result.out.head, '\n')) {
    const std::string tool(missing);
    notes.push_back(
        advice_for_program(tool, policy.workspace)
            .value_or(quote(tool) + " is missing in the sandbox: install it, or pass --image"));
  }
  if (notes.empty()) notes.emplace_back("the sandbox has all of them");
  return notes;
}

}  // namespace

Initialized initialize(const Policy& operators, const std::stop_token& stop) {
  const Policy policy = project::sandboxed_policy(operators, Mode::read_only);
  const auto files = project::Files::of(policy);
  for (const char* name : sandbox::config_names) {
    if (files.has(name))
      throw Refusal(Code::invalid_request, cat(name, " exists, and was left as it is"),
                    "edit it, or remove it first");
  }
  const std::vector<Kind> kinds = detect_kinds(files);
  if (kinds.empty()) {
    throw Refusal(Code::invalid_request,
                  cat(quote(policy.workspace.native()),
                      " holds no CMake, Make, npm, Python, Go or Rust project"),
                  "write .cordon.yml by hand");
  }
  Initialized done{.file = policy.workspace / sandbox::config_names[0]};
  std::string text =
      "# 'cordon verify' runs these in order, in a copy of the repository and without a network.\n"
      "verification:\n  default:\n    commands:\n";
  for (const Kind& kind : kinds) {
    done.kinds.push_back(kind.name);
    for (const std::string& command : kind.commands) text += cat("      - ", command, "\n");
    for (const std::string& tool : kind.tools) {
      if (std::count(done.tools.begin(), done.tools.end(), tool) == 0) done.tools.push_back(tool);
    }
  }
  for (const Kind& kind : kinds) text += kind.settings;
  const std::string what = cat("cannot write '", done.file, "'");
  const posix::Fd file = posix::checked(
      ::open(done.file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), what);
  posix::write_all(file.get(), text, what);

  done.notes = notes_on_tools(policy, done.tools, stop);
  for (const Kind& kind : kinds) append(done.notes, kind.notes);
  if (std::any_of(kinds.begin(), kinds.end(), [](const Kind& kind) { return kind.has_lockfile; })) {
    done.notes.emplace_back(
        "'cordon image build' makes an image with the project's tools and packages");
  }
  return done;
}

}  // namespace cordon::verification
