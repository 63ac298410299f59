// Writing changes into a folder in which somebody else may be saving files.
#pragma once

#include <stop_token>

#include "changes/store.hpp"

namespace cordon::changes {

/// By path, what the caller found there and agrees to replace.
using Replaceable = std::map<std::string, FileState>;

class Destination {
 public:
  /// Waits until no other has this folder, and clears away what a killed one left there.
  Destination(fs::path root, const std::stop_token& stop);

  /// Gives each path its `after`: all of them or, if it throws, none. It follows no link. A folder
  /// that is in the way of a file goes, with all that it holds.
  void install(const std::vector<Change>& changes, const Blobs& blobs);
  /// The same, unless a path is not as `seen` has it up to the very moment of its replacement. Then
  /// it leaves all as they were, and returns that path.
  std::optional<std::string> install_over(const Replaceable& seen,
                                          const std::vector<Change>& changes, const Blobs& blobs);

  /// On files of the user's that had to get another name.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  fs::path root_;
  os::Fd lock_;
  std::vector<std::string> warnings_;
};

}  // namespace cordon::changes
