#include "environment/project_sandbox.hpp"

#include "base/model/names.hpp"
#include "base/text/strings.hpp"

namespace cordon::environment {

void ProjectSandbox::open(Provision given, const std::stop_token& stop) {
  provision = std::move(given);
  warnings = provision.warnings;
  session.open(provision.supplies.policy, stop, provision.supplies.additions);
  append(warnings, session.plan().warnings);
}

void ProjectSandbox::close(SandboxReport& last) {
  session.close_without_waiting(last);
  if (may_be_left(last)) warnings.emplace_back("the container was not seen to go");
}

}  // namespace cordon::environment
