// The images that Cordon has made in an engine, and its snapshots, as `cordon image` shows them.
#pragma once

#include "backend/engine/engines.hpp"

namespace cordon::environment {

struct OwnImage {
  std::string name;
  std::string kind;  ///< "host", "prepared", "system" or "deps".
  std::string id;
  std::string size;
  std::string created;  ///< For a snapshot: when it was last used.
};

/// The snapshots and then the images, each with the newest first.
std::vector<OwnImage> list_own(const Policy& policy, const std::stop_token& stop);

/// Removes those that no container uses and whose name starts with none of `keep`. Returns them.
std::vector<OwnImage> prune(const Policy& policy, std::vector<std::string> keep,
                            const std::stop_token& stop);

}  // namespace cordon::environment
