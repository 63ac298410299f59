// The folder in a checkout in which new files wait for their place, and old ones for their removal.
#pragma once

#include <set>

#include "base/host/files.hpp"
#include "base/os/beneath.hpp"

namespace cordon::changes {

class Stage {
 public:
  /// Throws a Refusal.
  explicit Stage(const fs::path& root);

  int fd() const { return fd_.get(); }
  os::Beneath& files() { return files_; }
  /// Before the first of the user's files comes in: the hashes of all that may be thrown away.
  void note_contents(const std::set<std::string>& ids) const;
  void remove() const { host::remove_tree(path_); }

  /// For whoever holds the lock on `root`. A file with other content than was noted is a save of
  /// the user's, and stays in a folder that a warning names.
  static std::vector<std::string> remove_abandoned(const fs::path& root);

 private:
  fs::path path_;
  os::Beneath files_;
  os::Fd fd_;
};

}  // namespace cordon::changes
