// Volumes that are overlays on a shared copy, and what makes them behave as a plain copy does.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/os/file_times.hpp"
#include "protocol/messages.hpp"

namespace cordon::supervisor {

/// It is still the shared copy's, and if it is a folder so is all in it: a write copies up each
/// folder above the file. No program can set a time of change.
inline bool is_shared(const struct stat& status, os::FileTime shared_before) {
  return os::file_time(os::changed(status)) < shared_before;
}

struct SharedFiles {
  os::FileTime before{};  ///< For is_shared(). Zero without overlays.
  dev_t device = 0;
  std::vector<ino_t> inodes;  ///< Sorted. Only those of the workspace, and only if it is tracked.

  /// A file that is copied up keeps its inode, and gets a new time of birth.
  bool has(std::string_view path, const struct stat& status) const {
    return status.st_dev == device &&
           std::binary_search(inodes.begin(), inodes.end(), mark_of(path, status.st_ino));
  }
  /// Two subvolumes of a btrfs use the same numbers, and a new object must not pass for an old one.
  static ino_t mark_of(std::string_view path, ino_t inode) {
    return path.find(".git/") == std::string::npos ? inode
                                                   : inode ^ std::hash<std::string_view>()(path);
  }
};

/// Before anything is written. `folders` is as in StoredTree.
void note_shared_files(const protocol::Setup& setup, SharedFiles& files,
                       std::map<std::string, ino_t>& folders);

bool are_own_overlays(const protocol::Setup& setup);

/// The kernel would refuse to rename a folder of the shared copy, as it does for a rootless engine.
bool needs_help_to_rename(const protocol::Setup& setup);

/// As renameat2(), but it first copies such a folder up. Returns an errno value, or 0.
int rename_in_overlay(const std::string& from, const std::string& to, unsigned flags);

}  // namespace cordon::supervisor
