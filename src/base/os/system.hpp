// What `posix` builds on. `linux` or `darwin` gives the first two, and `linux_fast` or `portable`
// the rest.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>

namespace cordon::os {

enum class Rename { if_absent, swap };
/// As renameat(). False with EINVAL where the file system cannot do that.
bool rename_atomically(int from_folder, const char* from, int to_folder, const char* to,
                       Rename how);

struct Peer {
  uid_t user = 0;
  pid_t process = 0;
};
std::optional<Peer> peer_of(int socket);

/// A flag of open(), for a folder that is only passed through.
extern const int only_to_search;

/// Flags for socket() and recvmsg(), where there are such: the new descriptor is closed at an exec.
extern const int socket_closes_on_exec;
extern const int received_closes_on_exec;

/// Takes one of these blocked signals off this thread's queue, if one is there.
void discard_pending(const sigset_t& signals);

/// Calls `use` with a path of that folder that is short enough for a socket's address.
int with_short_path(const std::string& folder, const std::function<int(const std::string&)>& use);

/// From `posix`, for those two: close_others_on_exec(), one descriptor at a time.
void mark_each_to_close_on_exec();

}  // namespace cordon::os
