// Files that the host sends: the home folder's, the scratch copy and a snapshot.
#pragma once

#include "protocol/link.hpp"
#include "protocol/messages.hpp"
#include "supervisor/disk_meter.hpp"

namespace cordon::supervisor {

void write_home_files(const protocol::Setup& setup);

/// Through `fifo`, unless that is -1. Returns about its size on the disk, or nothing if the host
/// went away first.
std::optional<TreeSize> receive_tree(protocol::Link& link, int fifo, const protocol::Setup& setup);

/// Docker flushes the whole disk when it unmounts a container, and only then deletes the volume.
/// Files that are deleted before that are never written.
void discard_tree(const protocol::Setup& setup);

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
