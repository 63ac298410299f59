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

#ifdef __APPLE__
inline constexpr auto time_modified = &stat::st_mtimespec;
inline constexpr auto time_changed = &stat::st_ctimespec;
#else
inline constexpr auto time_modified = &stat::st_mtim;
inline constexpr auto time_changed = &stat::st_ctim;
#endif

inline const timespec& modified(const struct stat& status) {
  return status.*time_modified;
}
inline const timespec& changed(const struct stat& status) {
  return status.*time_changed;
}
inline void set_modified(struct stat& status, const timespec& time) {
  status.*time_modified = time;
}

/// No program can set it. Empty where the file system does not keep it.
std::optional<FileTime> birth_time(const std::string& path, int folder = AT_FDCWD, int flags = 0);

}  // namespace cordon::os
