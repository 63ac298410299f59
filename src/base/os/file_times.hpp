// The times of files, whose members each system names differently.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>
#include <optional>
#include <string>

namespace cordon::os {

using FileTime = std::chrono::nanoseconds;  ///< Since 1970.

inline FileTime file_time(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + FileTime(time.tv_nsec);
}

inline const timespec& modified(const struct stat& status) {
  return status.st_mtim;
}
inline const timespec& changed(const struct stat& status) {
  return status.st_ctim;
}
inline void set_modified(struct stat& status, const timespec& time) {
  status.st_mtim = time;
}

/// No program can set it. Empty where the file system does not keep it.
inline std::optional<FileTime> birth_time(const std::string& path, int folder = AT_FDCWD,
                                          int flags = 0) {
  struct statx found {};
  if (::statx(folder, path.c_str(), flags, STATX_BTIME, &found) != 0 ||
      (found.stx_mask & STATX_BTIME) == 0) {
    return std::nullopt;
  }
  return file_time({found.stx_btime.tv_sec, found.stx_btime.tv_nsec});
}

}  // namespace cordon::os
