// The fetch stage: a project's own package managers, in a sandbox that can only read from the
// registries. What they leave is kept as a layer.
#pragma once

#include "cordon/verify.hpp"
#include "environment/provide.hpp"
#include "sandbox/session.hpp"
#include "store/store.hpp"

namespace cordon::environment {

/// Throws a Refusal that names the option.
void validate(const DependencyOptions& options);

/// The description of a layer in the store.
struct StoredLayer {
  std::string ecosystem;
  std::string folder;
  ecosystems::Use use;
  std::uint64_t bytes = 0;  ///< About the room that it takes in a sandbox.
};

class Fetch {
 public:
  /// `base_id` is empty for the host image. The fetch gets none of the plan's mounts, variables or
  /// network.
  Fetch(const Plan& plan, const ecosystems::Recipe& recipe, const std::string& base,
        const std::string& base_id);

  /// The base's ID or, for the host image, a stamp of the programs that fetch.
  const std::string& stamp() const { return stamp_; }
  /// It follows from all that goes into the layer.
  std::string key() const;
  /// Stores the layer. Throws NotRun, a Refusal or Interrupted.
  store::Entry run(const std::stop_token& stop) const;

 private:
  void grant(const Policy& policy);
  void require_programs(sandbox::Session& session, const std::stop_token& stop) const;
  void run_recipe(sandbox::Session& session, const std::stop_token& stop) const;
  store::Entry keep(sandbox::Session& session, const std::stop_token& stop) const;

  const ecosystems::Recipe& recipe_;
  const DependencyOptions& options_;
  std::string base_;
  project::Files files_;
  Provided provided_;
  std::string stamp_;
};

/// Of all that a recipe puts into its layer.
std::string identity_of(const ecosystems::Recipe& recipe);

}  // namespace cordon::environment
