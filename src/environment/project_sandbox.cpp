#include "environment/project_sandbox.hpp"

#include "model/names.hpp"
#include "project/not_run.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::environment {

void ProjectSandbox::open(Provision given, const std::stop_token& stop) {
  provision = std::move(given);
  warnings = provision.warnings;
  session.open(provision.supplies.policy, stop, provision.supplies.additions);
  append(warnings, session.plan().warnings);
  if (!provision.is_from_release_1 || provision.supplies.policy.mode != Mode::scratch) return;
  const Result copied = session.run(shell(copy_node_modules), {}, stop);
  if (stop.stop_requested()) throw Interrupted();
  if (!copied.succeeded()) {
    throw project::NotRun(Basis::sandbox_unavailable,
                          cat("the copying of node_modules ", describe(copied.ending), ": ",
                              last_characters(copied.err.text(), 400)));
  }
}

void ProjectSandbox::close(SandboxReport& last) {
  session.close_without_waiting(last);
  if (may_be_left(last)) warnings.emplace_back("the container was not seen to go");
}

}  // namespace cordon::environment
