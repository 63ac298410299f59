// The fetch stage: a project's own package managers, in a sandbox that can only read from the
// registries. What they leave is kept as a snapshot.
#pragma once

#include "cordon/verify.hpp"
#include "environment/supplies.hpp"
#include "store/snapshot.hpp"

namespace cordon::environment {

/// Throws a Refusal that names the option.
void validate(const DependencyOptions& options);

class Fetch {
 public:
  /// `policy` is the verification's, whose mounts, variables and network the fetch does not get.
  /// `base_id` is empty for the host image.
  Fetch(const Policy& policy, std::vector<ecosystems::Recipe> recipes,
        const DependencyOptions& options, const std::string& base, const std::string& base_id);

  /// It follows from all that goes into the snapshot.
  const std::string& name() const { return name_; }
  const snapshot::Description& description() const { return description_; }

  /// Stores the snapshot. Throws NotRun, a Refusal or Interrupted.
  void run(const std::stop_token& stop) const;

 private:
  void grant(const Policy& policy);
  void require_programs(sandbox::Session& session, const std::stop_token& stop) const;
  void run_recipe(sandbox::Session& session, const ecosystems::Recipe& recipe,
                  const std::stop_token& stop) const;
  void store(sandbox::Session& session, const std::stop_token& stop) const;

  std::vector<ecosystems::Recipe> recipes_;
  const DependencyOptions& options_;
  Supplies supplies_;
  snapshot::Description description_;
  std::string name_;
};

}  // namespace cordon::environment
