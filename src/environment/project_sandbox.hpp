// The sandbox in which a repository's own commands run.
#pragma once

#include "environment/provision.hpp"
#include "services/services.hpp"

namespace cordon::environment {

class ProjectSandbox {
 public:
  /// Throws NotRun or a Refusal. The provision's install commands are left to the caller.
  void open(Provision given, const std::stop_token& stop);
  /// As Session::close_without_waiting().
  void close(SandboxReport& last);

  /// These two hold what is known so far, also after a failure.
  Provision provision;
  std::vector<std::string> warnings;
  sandbox::Session session;
  Services services{session};
};

}  // namespace cordon::environment
