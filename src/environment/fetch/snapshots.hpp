// A snapshot is a name for a base, and for the layers of one project's tools and packages on it.
#pragma once

#include "backend/engine/engines.hpp"
#include "environment/fetch/fetch.hpp"

namespace cordon::environment {

/// A snapshot's name starts with this, and `--image` takes that name.
inline constexpr std::string_view snapshot_prefix = "localhost/cordon-deps:";
inline constexpr const char* nothing_to_fetch =
    "the sandbox has the project's tools, no manifest asks for a package that Cordon can fetch, "
    "and "
    "the config has no environment.fetch";

/// As the store has it.
struct SnapshotRecord {
  std::string name;
  std::string base;     ///< The image's name.
  std::string base_id;  ///< With its system packages. For the host image, a stamp of `programs`.
  std::vector<std::string> layer_keys;
  std::vector<std::string> programs;
  std::vector<ToolReport> tools;
  bool lacks_packages = false;  ///< Its base could not be given the system packages.
  std::vector<std::string> warnings;
};

struct Snapshot : SnapshotRecord {
  std::vector<std::pair<StoredLayer, store::Entry>> layers;
  bool is_new = false;
};

/// Empty for any other name.
std::string key_of_snapshot(const std::string& name);
/// Empty unless all of it is there. Throws project::NotRun if a layer is damaged.
std::optional<Snapshot> find_snapshot(const std::string& name);

/// Gives `work` the engine that a run would use, and a newly probed one if the cached one fails it.
void with_engine(const Policy& policy, const std::stop_token& stop,
                 const std::function<void(const backend::EngineFacts&)>& work);

/// Those of one plan.
class Snapshots {
 public:
  /// Reads the manifests, and throws document::Invalid for one that cannot be used.
  Snapshots(const Plan& plan, std::stop_token stop);

  /// What their names start with, whatever else went into them.
  const std::string& prefix() const { return prefix_; }
  /// Makes the layers that are not there. It has no name if the default image has all that the plan
  /// needs. Throws NotRun or a Refusal.
  Snapshot build() const;
  /// What this user last built for this repository and these manifests, if its base is still there.
  std::optional<Snapshot> find() const;

 private:
  Snapshot build_on(const backend::EngineFacts& engine, const Needs& needs) const;
  std::vector<std::string> warnings() const;
  std::string key_of_last(const std::string& base) const;

  const Plan& plan_;
  std::stop_token stop_;
  std::vector<ecosystems::Recipe> recipes_;
  Needs needs_;
  std::string prefix_;
};

}  // namespace cordon::environment
