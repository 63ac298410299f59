// The sandbox in which a repository's own commands run.
#pragma once

#include "environment/provision.hpp"

namespace cordon::environment {

class ProjectSandbox {
 public:
  /// Chooses the image, lends the supplies and opens it. The arguments are provision()'s. Throws
  /// NotRun or a Refusal. The provision's install commands are left to the caller.
  void open(const Policy& policy, const project::Config& config, const DependencyOptions& options,
            const std::stop_token& stop, const std::filesystem::path& checkout = {});
  Cleanup close();

  /// These two hold what is known so far, also after a failure.
  Provision provision;
  std::vector<std::string> warnings;
  sandbox::Session session;
};

}  // namespace cordon::environment
