// The supervisor's part in a checkpoint: listing all files, and putting them back. For a fork.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "base/os/beneath.hpp"
#include "supervisor/files.hpp"

namespace cordon::supervisor {

/// Leads a path as in protocol::Item to its tree.
class Places {
 public:
  explicit Places(const std::string& workspace) : copy_(workspace) {}

  std::pair<os::Beneath&, std::string> of(std::string_view path) {
    if (path.starts_with('/')) return {root_, std::string(path.substr(1))};
    return {copy_, std::string(path)};
  }

 private:
  os::Beneath copy_;
  os::Beneath root_{"/"};
};

/// As in protocol::Found.
std::string stamp_of(const struct stat& status);
/// From stdin, up to the tree's end.
void read_frames(const std::function<void(const protocol::Frame&)>& take);

void list_all(const protocol::FileJob& job, const std::string& workspace, const StoredTree& stored);
void restore(const std::string& workspace, const StoredTree& stored);

}  // namespace cordon::supervisor
