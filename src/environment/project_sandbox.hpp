// The sandbox in which a repository's own commands run.
#pragma once

#include "environment/provision.hpp"
#include "environment/services.hpp"

namespace cordon::environment {

// From a dependency image of release 1. A copy rather than a link: tools write caches there.
inline constexpr const char* copy_node_modules = R"sh(
cd /opt/cordon/node && find . -name node_modules -prune -exec sh -ec '
  for folder; do [ -e "/workspace/$folder" ] || cp -RP "$folder" "/workspace/$folder"; done' sh {} +
)sh";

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
