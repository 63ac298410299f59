#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::os {

Event::Event() : fd_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {}

void Event::set() const {
  ::eventfd_write(fd(), 1);
}

void Event::clear() const {
  eventfd_t count = 0;
  ::eventfd_read(fd(), &count);
}

Fd memory_file(std::string_view bytes) {
  Fd file = checked(::memfd_create("input", MFD_CLOEXEC), "memfd_create");
  write_all(file.get(), bytes, "cannot store the input");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

Fd open_folder_handle(const std::string& path) {
  return Fd(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

Fd watch_file(const std::string& path) {
  Fd events(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (events && ::inotify_add_watch(events.get(), path.c_str(), IN_MODIFY) < 0) events.reset();
  return events;
}

Fd reopen_nonblocking(int fd) {
  return Fd(
      ::open(cat("/proc/self/fd/", fd).c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

bool is_terminal_master(int fd) {
  unsigned number = 0;
  return ::ioctl(fd, TIOCGPTN, &number) == 0;
}

bool reserve_space(int fd, std::size_t bytes) {
  errno = ::posix_fallocate(fd, 0, static_cast<off_t>(bytes));
  return errno == 0;
}

void flush_to_disk(int fd) {
  ::fdatasync(fd);
}

Fd open_process(pid_t pid) {
  return Fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
}

void signal_process(int process, int signal) {
  ::syscall(SYS_pidfd_send_signal, process, signal, nullptr, 0);
}

void die_with_parent() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void close_others_on_exec() {
  if (::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) == 0) return;
  rlimit open_files{};
  ::getrlimit(RLIMIT_NOFILE, &open_files);
  const auto last = static_cast<int>(std::min<rlim_t>(open_files.rlim_cur, 65536));
  for (int fd = 3; fd < last; ++fd) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
}

void raise_open_files_limit() {
  rlimit open_files{};
  ::getrlimit(RLIMIT_NOFILE, &open_files);
  open_files.rlim_cur = open_files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &open_files);
}

bool rename_if_absent(int from_folder, const std::string& from, int to_folder,
                      const std::string& to) {
  if (::renameat2(from_folder, from.c_str(), to_folder, to.c_str(), RENAME_NOREPLACE) == 0)
    return true;
  if (errno != EINVAL) return false;
  if (::faccessat(to_folder, to.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) != 0)
    return ::renameat(from_folder, from.c_str(), to_folder, to.c_str()) == 0;
  errno = EEXIST;
  return false;
}

bool swap_names(int one_folder, const std::string& one, int other_folder,
                const std::string& other) {
  if (::renameat2(one_folder, one.c_str(), other_folder, other.c_str(), RENAME_EXCHANGE) == 0)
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

bool is_being_written(int fd) {
  // NFS and SMB refuse each lease that their server has not granted.
  struct statfs system {};
  ::fstatfs(fd, &system);
  for (const std::uint32_t kind : {0x6969U, 0xFF534D42U, 0xFE534D42U}) {
    if (static_cast<std::uint32_t>(system.f_type) == kind) return false;
  }
  // A lease that somebody breaks in this moment raises a signal. This one is ignored by default.
  ::fcntl(fd, F_SETSIG, SIGURG);
  if (::fcntl(fd, F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  ::fcntl(fd, F_SETLEASE, F_UNLCK);
  return false;
}

FolderWatch::FolderWatch() : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

void FolderWatch::add(const Fd& folder, const std::string& path) {
  const int watch = ::inotify_add_watch(events_.get(), cat("/proc/self/fd/", folder.get()).c_str(),
                                        IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE);
  if (watch < 0) is_whole_ = false;
  folders_[watch] = path;
}

std::optional<std::vector<std::string>> FolderWatch::take_paths() {
  if (!is_whole_) return std::nullopt;
  std::vector<std::string> paths;
  bool has_lost_some = false;
  std::array<char, 16384> bytes{};
  while (const std::size_t size = read_some(events_.get(), bytes).value_or(0)) {
    inotify_event event{};
    for (std::size_t at = 0; at < size; at += sizeof event + event.len) {
      std::memcpy(&event, &bytes.at(at), sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) has_lost_some = true;
      if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
      if (event.len > 0)
        paths.push_back(child_path(folders_[event.wd], &bytes.at(at + sizeof event)));
    }
  }
  return has_lost_some ? std::nullopt : std::optional(std::move(paths));
}

}  // namespace cordon::os
