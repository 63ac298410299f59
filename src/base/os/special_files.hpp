// Descriptors that each system makes in its own way. Failures throw std::system_error.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.hpp"

namespace cordon::os {

/// Wakes a poll() from another thread. It is readable from set() until clear().
class Event {
 public:
  Event();
  int fd() const { return ends_.read.get(); }
  void set() const;
  void clear() const;

 private:
  Pipe ends_;  ///< Linux needs only the first.
};

/// Holds these bytes in memory, and is open for reading at their start.
Fd memory_file(std::string_view bytes);

/// For calls such as openat(). The folder need not be readable. Empty, with errno set, on failure.
Fd open_folder_handle(const std::string& path);

/// Readable when the file has changed. Empty if the system has no watch to spare.
Fd watch_file(const std::string& path);

/// For the writing end of the named pipe at `path`. False if the deadline or `stop_fd` came first.
bool wait_for_no_reader(int fd, const std::string& path, Clock::time_point deadline, int stop_fd);

/// The same pipe or terminal, for writing without blocking. Empty if it cannot be opened anew.
Fd reopen_nonblocking(int fd);
bool is_terminal_master(int fd);

/// False, with errno set, if the disk has no room for that size.
bool reserve_space(int fd, std::size_t bytes);
void flush_to_disk(int fd);

/// These two are as renameat(), and as atomic as the file system lets them be.
bool rename_if_absent(int from_folder, const std::string& from, int to_folder,
                      const std::string& to);
bool swap_names(int one_folder, const std::string& one, int other_folder, const std::string& other);
/// Whether any process has that file open for writing. False where that cannot be told.
bool is_being_written(int fd);

/// Readable once that child has ended. Empty, with errno set, on failure.
Fd open_process(pid_t pid);
void signal_process(int process, int signal);
/// In a fork: it gets SIGKILL when the process that made it ends, or on Linux the thread.
void die_with_parent();

/// Marks all above the standard three. Safe between fork and exec.
void close_others_on_exec();
void raise_open_files_limit();

/// Learning which entries of some folders were made or written, without listing them again.
class FolderWatch {
 public:
  FolderWatch();

  /// Its entries will be reported as lying below `path`.
  void add(const Fd& folder, const std::string& path);

  /// Those since the last call. Nothing if some may have been missed: the system had no watch to
  /// spare, or there were too many.
  std::optional<std::vector<std::string>> take_paths();

 private:
  Fd events_;
  std::map<int, std::string> folders_;
  bool is_whole_ = true;
};

}  // namespace cordon::os
