// A project's snapshot: built now, or found from earlier.
#pragma once

#include "backend/engine/engines.hpp"
#include "environment/fetch/fetch.hpp"

namespace cordon::environment {

/// Gives `work` the engine that a run would use, and a newly probed one if the cached one fails it.
void with_engine(const Policy& policy, const std::stop_token& stop,
                 const std::function<void(const backend::EngineFacts&)>& work);

/// The operator's `allowed_images`, for an image that the repository names.
void check_allowed(const Policy& policy, const std::string& image);

class Snapshots {
 public:
  /// Reads the manifests, and throws document::Invalid for one that cannot be used. `checkout` is
  /// the user's own.
  Snapshots(const Policy& policy, const project::Config& config, const DependencyOptions& options,
            std::filesystem::path checkout, std::stop_token stop);

  bool has_nothing_to_fetch() const { return recipes_.empty(); }
  std::string prefix() const { return snapshot::name_prefix(recipes_); }
  /// For a snapshot that is used.
  std::vector<std::string> warnings() const;

  struct Built {
    std::string name;
    bool was_present = false;
  };
  /// Fetches unless it is there. Throws NotRun or a Refusal.
  Built build(const backend::EngineFacts& engine) const;
  /// What this user last built for this checkout and these manifests, if its base is still there.
  std::optional<std::string> find(const backend::EngineFacts& engine) const;

 private:
  std::string purpose(const backend::EngineFacts& engine, const std::string& base) const;
  std::string choose_base(const backend::EngineFacts& engine) const;

  const Policy& policy_;
  const project::Config& config_;
  const DependencyOptions& options_;
  std::filesystem::path checkout_;
  std::stop_token stop_;
  std::vector<ecosystems::Recipe> recipes_;
};

/// What `cordon image build` does. Empty if there is nothing to fetch.
std::optional<Snapshots::Built> build_for(const Policy& policy, const DependencyOptions& options,
                                          const std::stop_token& stop);

/// What the names of this repository's snapshots start with.
std::vector<std::string> current_prefixes(const Policy& policy, const std::stop_token& stop);

}  // namespace cordon::environment
