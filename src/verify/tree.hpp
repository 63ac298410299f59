// Files to verify that are in no checkout: a commit's, or a copy with a patch.
#pragma once

#include <stop_token>

#include "changes/store.hpp"
#include "cordon/policy.hpp"

namespace cordon::verification {

/// It lasts as long as this object. No hook or filter of the repository's runs for it.
class Tree {
 public:
  /// The policy's workspace at `commit`, or without one as it is.
  Tree(const Policy& policy, const std::string& commit, std::stop_token stop);
  /// As `other`, but these paths are as in `donor`.
  Tree(const Tree& other, const Tree& donor, const std::vector<std::string>& paths);

  const std::filesystem::path& workspace() const { return workspace_; }
  void install(const std::vector<changes::Change>& changes, const changes::Blobs& blobs);
  /// Returns what it changed. Throws project::NotRun.
  std::vector<changes::Change> apply(const std::filesystem::path& patch);

 private:
  void track_new_files(const std::vector<changes::Change>& changes);

  std::stop_token stop_;
  host::TemporaryPath root_;
  std::filesystem::path workspace_;
  std::string prefix_;  ///< The workspace's path in the user's repository.
};

}  // namespace cordon::verification
