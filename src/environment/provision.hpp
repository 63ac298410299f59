// Which image a repository's commands run in, and how their packages get there.
#pragma once

#include "backend/engine/engines.hpp"
#include "cordon/verify.hpp"
#include "environment/supplies.hpp"

namespace cordon::environment {

struct Provision {
  Lending lending;
  Supplies supplies;
  std::string image;  ///< Or the snapshot.
  std::string why;
  /// They run without a network before anything else does.
  std::vector<std::string> install;
  std::vector<std::string> warnings;
};

/// `policy` comes from project::sandboxed_policy(). Throws NotRun or a Refusal.
/// `checkout` is the user's own, where the workspace is a temporary one of another commit.
Provision provision(const Policy& policy, const project::Config& config,
                    const DependencyOptions& options, const std::stop_token& stop,
                    const std::filesystem::path& checkout = {});

}  // namespace cordon::environment
