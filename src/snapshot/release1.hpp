// The dependency images that release 1 built, which are still used. Their names are hashes of
// rewritten manifests and of the texts in images/release1, so neither may ever change.
#pragma once

#include "backend/engines.hpp"
#include "project/config.hpp"
#include "project/files.hpp"

namespace cordon::snapshot {

class Release1Images {
 public:
  Release1Images(const project::Files& files, const project::Config& config);

  /// What the names of this project's start with. Empty if it can have had none.
  const std::string& prefix() const { return prefix_; }
  bool has_node_modules() const { return has_node_modules_; }
  /// The one on that base or, without one, the oldest, which no later build displaces.
  std::optional<std::string> find(const backend::EngineFacts& engine, const std::string& base,
                                  const std::stop_token& stop) const;

 private:
  std::string prefix_;
  std::size_t layers_ = 0;
  bool has_node_modules_ = false;
};

}  // namespace cordon::snapshot
