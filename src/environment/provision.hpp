// Which image a repository's commands run in, and how their packages get there.
#pragma once

#include "deps/build.hpp"
#include "environment/supplies.hpp"

namespace cordon::environment {

struct Provision {
  Supplies supplies;  ///< Their policy has the image.
  std::string why;    ///< Of the image.
  bool has_node_packages = false;
  std::vector<std::string> warnings;
};

/// `policy` comes from project::sandboxed_policy(). Throws NotRun or a Refusal.
/// `checkout` is the user's own, where the workspace is a temporary one of another commit.
Provision provision(const Policy& policy, const project::Config& config,
                    const DependencyOptions& options, const std::stop_token& stop,
                    const std::filesystem::path& checkout = {});

/// Gives `work` the engine that a run would use, and a newly probed one if the cached one fails it.
void with_engine(const Policy& policy, const std::stop_token& stop,
                 const std::function<void(const backend::EngineFacts&)>& work);

/// What `cordon image build` does. Empty if the repository has no lockfile.
std::optional<deps::Built> build_for(const Policy& policy, const DependencyOptions& options,
                                     const std::stop_token& stop);

/// The start of the names of this repository's dependency images, if it has any lockfile.
std::optional<std::string> current_prefix(const Policy& policy, const std::stop_token& stop);

}  // namespace cordon::environment
