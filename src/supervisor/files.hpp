// Files that the host sends: the home folder's, the scratch copy and a snapshot.
#pragma once

#include "protocol/frame.hpp"
#include "protocol/messages.hpp"
#include "protocol/tree_receiver.hpp"
#include "supervisor/disk_meter.hpp"
#include "supervisor/overlays.hpp"

namespace cordon::supervisor {

void write_home_files(const protocol::Setup& setup);
/// Gives a service's volumes what its image has there, as this user's files.
void fill_volumes(const protocol::Setup& setup);

struct StoredTree {
  TreeSize size;  ///< About what it takes on the disk.
  /// These two tell later what may have changed, since no program can set a ctime or an inode.
  os::FileTime stored_at{};
  std::map<std::string, ino_t> folders;  ///< By a path as in protocol::Item.
  /// By the exact clock. Files get their times from a coarse one, of which `stored_at` is a tick.
  os::FileTime ended_at{};
  const RootFolder* root = nullptr;  ///< If that is writable.
  SharedFiles shared;
};

/// Fills the volumes. The tree comes through `fifo`, unless that is -1. Gives nothing if the host
/// went away first.
std::optional<StoredTree> receive_tree(protocol::Link& link, int fifo, const protocol::Setup& setup,
                                       bool tracks_changes);
/// Docker flushes the whole disk when it unmounts a container, and only then deletes the volume.
/// Files that are deleted before that are never written.
void discard_tree(const protocol::Setup& setup, const StoredTree& tree);

/// For a sandbox that is closing, and whose files in memory leave no room to read its changes.
/// Each name is ended by a NUL. What is mounted below them stays.
void empty_folders(std::string_view folders);

/// The folders from the workspace down to a command's workdir. One that the command closed, as with
/// `chmod 644 .`, is opened again, since no later command could start there to mend it.
class WayToWorkdir {
 public:
  WayToWorkdir(const std::string& workspace, const std::string& workdir);
  void reopen() const;

 private:
  std::vector<std::pair<std::string, struct stat>> folders_;
};

}  // namespace cordon::supervisor
