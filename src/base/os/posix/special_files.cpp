#include "base/os/special_files.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/os/system.hpp"

namespace cordon::os {

Fd open_folder_handle(const std::string& path) {
  return Fd(::open(path.c_str(), only_to_search | O_DIRECTORY | O_CLOEXEC));
}

void mark_each_to_close_on_exec() {
  rlimit open_files{};
  ::getrlimit(RLIMIT_NOFILE, &open_files);
  const auto last = static_cast<int>(std::min<rlim_t>(open_files.rlim_cur, 65536));
  for (int fd = 3; fd < last; ++fd) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
}

void raise_open_files_limit() {
  rlimit open_files{};
  ::getrlimit(RLIMIT_NOFILE, &open_files);
  // macOS says that there is no limit, and grants this much.
  open_files.rlim_cur = open_files.rlim_max == RLIM_INFINITY
                            ? std::max<rlim_t>(open_files.rlim_cur, 10240)
                            : open_files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &open_files);
}

bool rename_if_absent(int from_folder, const std::string& from, int to_folder,
                      const std::string& to) {
  if (rename_atomically(from_folder, from.c_str(), to_folder, to.c_str(), Rename::if_absent))
    return true;
  if (errno != EINVAL) return false;
  if (::faccessat(to_folder, to.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) != 0)
    return ::renameat(from_folder, from.c_str(), to_folder, to.c_str()) == 0;
  errno = EEXIST;
  return false;
}

bool swap_names(int one_folder, const std::string& one, int other_folder,
                const std::string& other) {
  if (rename_atomically(one_folder, one.c_str(), other_folder, other.c_str(), Rename::swap))
    return true;
  const std::string spare = one + "~";
  if (errno != EINVAL || ::renameat(other_folder, other.c_str(), one_folder, spare.c_str()) != 0)
    return false;
  if (rename_if_absent(one_folder, one, other_folder, other))
    return ::renameat(one_folder, spare.c_str(), one_folder, one.c_str()) == 0;
  const int error = errno;
  rename_if_absent(one_folder, spare, other_folder, other);
  errno = error;
  return false;
}

}  // namespace cordon::os
