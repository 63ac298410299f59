// Making git in a copy of a work tree see the same changes as in the original.
//
// A copied file has another inode and time of change, so git is told to compare only sizes and the
// seconds of modification. Git reads a file all the same if it is not older than the index. The
// time of the copy's index therefore chooses which files git takes on trust.
#pragma once

#include <ctime>

#include "git/index.hpp"

namespace cordon::git {

/// For the end of the copy's config.
inline constexpr const char* settings_of_a_copy =
    "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"
    "[commit]\n\tgpgSign = false\n";  // The key stays outside.

struct IndexCopy {
  std::time_t modified = 0;
  std::optional<std::string> content;  ///< Set if it differs from the original's.
  /// Git would not notice a change to a file before this second, so no command may start earlier.
  std::time_t not_before = 0;
};

/// The files whose status has just been taken, so that index_for_copy() need not take it again.
class SeenFiles {
 public:
  /// `path` is relative to the work tree.
  void add(std::string_view path, const struct stat& status);
  /// As IndexEntry::is_untouched(), once all are added.
  bool has_untouched(const IndexEntry& entry);

 private:
  std::vector<std::uint64_t> hashes_;
  bool is_sorted_ = false;
};

/// Nothing if the repository has no index.
std::optional<IndexCopy> index_for_copy(const Repository& repository,
                                        std::string_view callers_attributes, SeenFiles seen = {});

}  // namespace cordon::git
