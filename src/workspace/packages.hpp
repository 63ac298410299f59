// The packages of a scratch copy: a snapshot, and what is borrowed.
#pragma once

#include <functional>

#include "policy/plan.hpp"
#include "workspace/copy_list.hpp"

namespace cordon::workspace {

/// A stored snapshot's files, on their way into a sandbox. They are never unpacked on the host.
class SnapshotSender {
 public:
  explicit SnapshotSender(const policy::Plan& plan);

  /// Leaves out what `list` hides, and what lies below a mount.
  void send(const CopyList& list, protocol::Outbox& outbox,
            const std::function<void()>& drain) const;
  /// A snapshot that is fetched again keeps its name, and gets a new file.
  std::string stamp() const;

 private:
  void send_layer(int file, const CopyList& list, protocol::Outbox& outbox,
                  const std::function<void()>& drain) const;
  std::optional<std::string> place_of(const std::string& stored, const CopyList& list) const;

  std::vector<os::Fd> files_;
  bool is_for_copy_;
  std::vector<std::string> mounted_;
};

/// Whether the borrowed folders are still as a pool sent them. A run waits for this, so it reads no
/// file and uses every core.
struct BorrowedStamp {
  std::string hash;  ///< Of each file's name, inode, size and time of change.
  os::FileTime last_change{};
  std::vector<std::string> for_cleaner;  ///< The files that git::Cleaner must be shown.
};

/// `list` only says what is left out.
BorrowedStamp stamp_borrowed(const std::vector<policy::Borrowed>& folders, const CopyList& list,
                             const std::stop_token& stop);

}  // namespace cordon::workspace
