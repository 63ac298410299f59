// What Linux has a call of its own for. `portable` does the same with those of POSIX.
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/os/socket.hpp"
#include "base/os/special_files.hpp"
#include "base/os/system.hpp"
#include "base/text/strings.hpp"

namespace cordon::os {
namespace {

template <class Attach>
Fd attach_to_name(const std::string& name, Attach attach) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (socket && attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    socket.reset();
  return socket;
}

}  // namespace

const int only_to_search = O_PATH;
const int socket_closes_on_exec = SOCK_CLOEXEC;
const int received_closes_on_exec = MSG_CMSG_CLOEXEC;
const short peer_closed = POLLRDHUP;
const bool can_send_without_waiting = true;

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

void widen_pipe(int fd, int bytes) {
  ::fcntl(fd, F_SETPIPE_SZ, bytes);
}

void discard_pending(const sigset_t& signals) {
  const timespec now{};
  ::sigtimedwait(&signals, nullptr, &now);
}

int with_short_path(const std::string& folder, const std::function<int(const std::string&)>& use) {
  const Fd handle = open_folder_handle(folder);
  return use(cat("/proc/self/fd/", handle.get()));
}

Fd accept_from(int listener) {
  return Fd(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
}

Fd hold_name(const std::string& name) {
  return attach_to_name(name, ::bind);
}

bool is_name_held(const std::string& name) {
  return static_cast<bool>(attach_to_name(name, ::connect));
}

Event::Event() : ends_{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")} {}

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

bool wait_for_no_reader(int fd, const std::string& /*path*/, Clock::time_point deadline,
                        int stop_fd) {
  std::array entries{pollfd{fd, 0, 0}, pollfd{stop_fd, POLLIN, 0}};
  return poll_until(entries, deadline) && entries[0].revents != 0;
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
  if (::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) != 0) mark_each_to_close_on_exec();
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
