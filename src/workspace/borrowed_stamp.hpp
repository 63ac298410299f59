// Whether the borrowed folders are still as a pool sent them. A run waits for this, so it reads no
// file and uses every core.
#pragma once

#include "workspace/copy_list.hpp"

namespace cordon::workspace {

struct BorrowedStamp {
  std::string hash;  ///< Of each file's name, inode, size and time of change.
  os::FileTime last_change{};
  std::vector<std::string> for_cleaner;  ///< The files that git::Cleaner must be shown.
};

/// `list` only says what is left out.
BorrowedStamp stamp_borrowed(const std::vector<policy::Borrowed>& folders, const CopyList& list,
                             const std::stop_token& stop);

}  // namespace cordon::workspace
