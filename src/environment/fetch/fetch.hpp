// The fetch stage: a project's own package managers, in a sandbox that can only read from the
// registries, and then the packages' install scripts, in one that can reach nothing. What they
// leave is kept as a layer.
#pragma once

#include "environment/fetch/base.hpp"

namespace cordon::environment {

/// Throws a Refusal that names the option.
void validate(const DependencyOptions& options);

class Fetch {
 public:
  Fetch(const Plan& plan, const ecosystems::Recipe& recipe, const Base& base);

  /// It follows from all that goes into the layer.
  std::string key() const;
  /// Stores the layer. Throws NotRun, a Refusal or Interrupted.
  store::Entry run(const std::stop_token& stop) const;

 private:
  void grant_locked_hosts();
  store::Entry run_with(const Environment& env, const std::stop_token& stop) const;
  void require_programs(Errand& errand, const std::stop_token& stop) const;
  Request request_for(const std::string& command, const Environment& env = {}) const;
  /// If one of the scripts fails, the layer is as it was fetched, and its use runs them.
  store::Entry with_scripts_run(Errand& fetcher, const std::stop_token& stop) const;
  store::Entry keep(Errand& errand, const std::string& name, const ecosystems::Use& use) const;

  const Plan& plan_;
  const ecosystems::Recipe& recipe_;
  const Base& base_;
  Provided provided_;
  std::string before_;  ///< No package is newer than this day, if it is set.
};

/// Of all that a recipe puts into its layer.
std::string identity_of(const ecosystems::Recipe& recipe);

}  // namespace cordon::environment
