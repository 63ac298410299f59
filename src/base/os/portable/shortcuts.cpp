// What `linux_fast` does, with the calls that macOS has too. CORDON_PORTABLE tests it on Linux.
//
// No descriptor is marked to close at an exec in the very call that makes it. Cordon's own children
// mark them all before theirs.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <thread>

#include "base/os/beneath.hpp"
#include "base/os/socket.hpp"
#include "base/os/special_files.hpp"
#include "base/os/system.hpp"
#include "base/text/strings.hpp"

namespace cordon::os {
namespace {

Fd marked(int fd) {
  if (fd >= 0) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  return Fd(fd);
}

/// Has a locked file for each name that is held. Empty if somebody else has made it.
Fd folder_of_names() {
  const std::string path =
      cat(std::filesystem::temp_directory_path(), "/cordon-names-", ::geteuid());
  ::mkdir(path.c_str(), 0700);
  Fd folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (::fstat(folder.get(), &status) != 0 || status.st_uid != ::geteuid()) folder.reset();
  // Until it is closed, nobody else takes a name or removes a free one.
  ::flock(folder.get(), LOCK_EX);
  return folder;
}

bool is_locked(const Fd& folder, const std::string& name) {
  const Fd file(::openat(folder.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

/// The children that have not ended, by the inode of the pipe that stands for each.
struct Children {
  std::mutex mutex;
  std::map<ino_t, pid_t> living;
};

/// Never destroyed, since a waiting thread may outlive main().
Children& children() {
  static auto* const all = new Children;
  return *all;
}

ino_t inode_of(int fd) {
  struct stat status {};
  ::fstat(fd, &status);
  return status.st_ino;
}

/// Leaves the child to be reaped.
void await_end(pid_t pid) {
  for (siginfo_t how{};; std::this_thread::sleep_for(10ms)) {
    if (::waitid(P_PID, static_cast<id_t>(pid), &how, WEXITED | WNOWAIT) != 0) {
      if (errno != EINTR) return;
    } else if (how.si_code == CLD_EXITED || how.si_code == CLD_KILLED ||
               how.si_code == CLD_DUMPED) {
      return;  // macOS also reports one that has only stopped.
    }
  }
}

}  // namespace

const int only_to_search = O_RDONLY;
const int socket_closes_on_exec = 0;
const int received_closes_on_exec = 0;
const short peer_closed = POLLIN;
const bool can_send_without_waiting = false;

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw_errno("cannot create a pipe");
  return {marked(ends[0]), marked(ends[1])};
}

void widen_pipe(int /*fd*/, int /*bytes*/) {}

void discard_pending(const sigset_t& signals) {
  sigset_t pending;
  sigpending(&pending);
  if (int signal = 0; sigismember(&pending, SIGPIPE) == 1 || sigismember(&pending, SIGXFSZ) == 1)
    ::sigwait(&signals, &signal);
}

int with_short_path(const std::string& folder, const std::function<int(const std::string&)>& use) {
  // An address holds 104 bytes on macOS, where TMPDIR alone has half of that.
  if (folder.size() < 80) return use(folder);
  std::string own = "/tmp/cordon-XXXXXX";
  if (::mkdtemp(own.data()) == nullptr) return -1;
  const std::string link = own + "/to";
  const int result =
      ::symlink(std::filesystem::absolute(folder).c_str(), link.c_str()) == 0 ? use(link) : -1;
  const int error = errno;
  ::unlink(link.c_str());
  ::rmdir(own.c_str());
  errno = error;
  return result;
}

Fd accept_from(int listener) {
  Fd socket = marked(::accept(listener, nullptr, nullptr));
  // On macOS it would not block if the listener does not.
  if (socket) ::fcntl(socket.get(), F_SETFL, 0);
  return socket;
}

Fd hold_name(const std::string& name) {
  const Fd folder = folder_of_names();
  if (!folder) return {};
  for (const FolderEntry& entry : list_folder(duplicate(folder.get()))) {
    if (!is_locked(folder, entry.name)) ::unlinkat(folder.get(), entry.name.c_str(), 0);
  }
  Fd file(::openat(folder.get(), name.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) file.reset();
  return file;
}

bool is_name_held(const std::string& name) {
  return is_locked(folder_of_names(), name);
}

Event::Event() : ends_(make_pipe()) {
  set_nonblocking(ends_.read.get());
  set_nonblocking(ends_.write.get());
}

void Event::set() const {
  write_some(ends_.write.get(), "+");
}

void Event::clear() const {
  std::array<char, 256> bytes{};
  while (read_some(fd(), bytes).value_or(0) > 0) continue;
}

Fd memory_file(std::string_view bytes) {
  std::string path = std::filesystem::temp_directory_path() / "cordon-XXXXXX";
  Fd file = marked(::mkstemp(path.data()));
  if (!file) throw_errno("cannot create a temporary file");
  ::unlink(path.c_str());
  write_all(file.get(), bytes, "cannot store the input");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

bool wait_for_no_reader(int /*fd*/, const std::string& path, Clock::time_point deadline,
                        int stop_fd) {
  while (Fd(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC))) {
    if (Clock::now() >= deadline || wait_readable(stop_fd, std::min(deadline, Clock::now() + 10ms)))
      return false;
  }
  return true;
}

Fd watch_file(const std::string& /*path*/) {
  return {};
}

Fd reopen_nonblocking(int /*fd*/) {
  return {};
}

bool is_terminal_master(int /*fd*/) {
  return false;  // It matters only to reopen_nonblocking().
}

bool reserve_space(int fd, std::size_t bytes) {
  const off_t end = ::lseek(fd, 0, SEEK_END);
  const std::string zeros(bytes - std::min(bytes, static_cast<std::size_t>(end)), '\0');
  const bool has_room = ::write(fd, zeros.data(), zeros.size()) == std::ssize(zeros);
  ::lseek(fd, 0, SEEK_SET);
  if (!has_room) errno = ENOSPC;
  return has_room;
}

void flush_to_disk(int fd) {
  ::fsync(fd);
}

// A thread waits for the child, and then closes the other end.
Fd open_process(pid_t pid) {
  Pipe pipe = make_pipe();
  const ino_t inode = inode_of(pipe.read.get());
  const std::lock_guard lock(children().mutex);
  children().living[inode] = pid;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);  // The thread must take none of the program's.
  std::thread([pid, inode, end = std::move(pipe.write)] {
    await_end(pid);
    const std::lock_guard held(children().mutex);
    children().living.erase(inode);
  }).detach();
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return std::move(pipe.read);
}

void signal_process(int process, int signal) {
  const std::lock_guard lock(children().mutex);
  const auto child = children().living.find(inode_of(process));
  if (child != children().living.end()) ::kill(child->second, signal);
}

// A second fork watches both.
void die_with_parent() {
  const pid_t parent = ::getppid();
  const pid_t watched = ::getpid();
  if (::fork() != 0) return;
  for (int fd = std::min(::getdtablesize(), 65536); fd-- > 0;) ::close(fd);
  while (::getppid() == watched && ::kill(parent, 0) == 0) ::poll(nullptr, 0, 200);
  if (::getppid() == watched) ::kill(watched, SIGKILL);
  ::_exit(0);
}

void close_others_on_exec() {
  mark_each_to_close_on_exec();
}

bool is_being_written(int /*fd*/) {
  return false;
}

FolderWatch::FolderWatch() : is_whole_(false) {}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void FolderWatch::add(const Fd& /*folder*/, const std::string& /*path*/) {}

// NOLINTNEXTLINE(readability-make-member-function-const)
std::optional<std::vector<std::string>> FolderWatch::take_paths() {
  return is_whole_ ? std::optional(std::vector<std::string>()) : std::nullopt;
}

}  // namespace cordon::os
