// The images that Cordon has made in an engine, and its snapshots, as `cordon image` shows them.
#pragma once

#include "backend/engine/engines.hpp"

namespace cordon::snapshot {

struct OwnImage {
  std::string name;
  std::string kind;  ///< "host", "prepared", "tools" or "deps".
  std::string id;
  std::string size;
  std::string created;  ///< For a snapshot: when it was last used.
};

/// The newest first.
std::vector<OwnImage> list_images(const backend::EngineFacts& engine, const std::stop_token& stop);
std::vector<OwnImage> list_all(const backend::EngineFacts& engine, const std::stop_token& stop);

/// Removes those that no container uses and whose name starts with none of `keep`. Returns them.
std::vector<OwnImage> prune(const backend::EngineFacts& engine, std::vector<std::string> keep,
                            const std::stop_token& stop);

}  // namespace cordon::snapshot
