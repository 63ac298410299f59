// The sandbox in which a repository's own commands run.
#pragma once

#include "environment/provision.hpp"

namespace cordon::environment {

// From a dependency image of release 1. A copy rather than a link: tools write caches there.
inline constexpr const char* copy_node_modules = R"sh(
cd /opt/cordon/node && find . -name node_modules -prune -exec sh -ec '
  for folder; do [ -e "/workspace/$folder" ] || cp -RP "$folder" "/workspace/$folder"; done' sh {} +
)sh";

class ProjectSandbox {
 public:
  /// Chooses the image, lends the supplies and opens it. The arguments are provision()'s. Throws
  /// NotRun or a Refusal. The provision's install commands are left to the caller.
  void open(const Policy& policy, const project::Config& config, const DependencyOptions& options,
            const std::stop_token& stop, const std::filesystem::path& checkout = {});
  Cleanup close();

  bool tracks_changes = false;  ///< Set it before open().
  /// These two hold what is known so far, also after a failure.
  Provision provision;
  std::vector<std::string> warnings;
  sandbox::Session session;
};

}  // namespace cordon::environment
