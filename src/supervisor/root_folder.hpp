// Tells what commands have written to the root folder from what came with the image.
#pragma once

#include <sys/stat.h>

#include <map>
#include <string>
#include <vector>

#include "base/os/file_times.hpp"

namespace cordon::supervisor {

/// No program can set a file's time of change. Paths are absolute.
class RootFolder {
 public:
  /// Before anything is written. Only with `notes_folders` can it tell that one was renamed.
  explicit RootFolder(bool notes_folders);

  bool is_written(const struct stat& status) const {
    return os::file_time(os::changed(status)) >= began_;
  }
  /// It is not the one that the image has at this path, though its files may be as old.
  bool is_other_folder(const std::string& path, const struct stat& status) const;
  /// An overlay copies each folder above a file that is written, which spares a search of the rest.
  bool may_hold_writes(const std::string& folder, const struct stat& status) const;

 private:
  os::FileTime began_{};
  bool is_overlay_ = false;
  std::vector<std::string> mounts_;
  std::map<std::string, ino_t> folders_;
};

/// By the coarse clock that stamps files.
os::FileTime time_for_files();

}  // namespace cordon::supervisor
