#include "base/os/system.hpp"

#include <sys/socket.h>

#include <cstdio>

#include "base/os/file_times.hpp"

namespace cordon::os {

bool rename_atomically(int from_folder, const char* from, int to_folder, const char* to,
                       Rename how) {
  return ::renameat2(from_folder, from, to_folder, to,
                     how == Rename::swap ? RENAME_EXCHANGE : RENAME_NOREPLACE) == 0;
}

std::optional<Peer> peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return Peer{peer.uid, peer.pid};
}

std::optional<FileTime> birth_time(const std::string& path, int folder, int flags) {
  struct statx found {};
  if (::statx(folder, path.c_str(), flags, STATX_BTIME, &found) != 0 ||
      (found.stx_mask & STATX_BTIME) == 0) {
    return std::nullopt;
  }
  return file_time({found.stx_btime.tv_sec, found.stx_btime.tv_nsec});
}

}  // namespace cordon::os
