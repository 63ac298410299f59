// Files that cross the channel: the home folder's, the scratch copy and artifacts.
#pragma once

#include "posix/link.hpp"
#include "wire/messages.hpp"

namespace cordon::supervisor {

void write_home_files(const wire::Setup& setup);

/// Through `fifo`, unless that is -1. False if the host went away first.
bool receive_tree(posix::Link& link, int fifo, const std::string& workspace);

/// Docker flushes the whole disk when it unmounts a container, and only then deletes the volume.
/// Files that are deleted before that are never written.
void discard_tree(const std::string& workspace);

void send_matching_files(posix::Link& link, const std::string& workspace, const wire::Fetch& fetch);

}  // namespace cordon::supervisor
