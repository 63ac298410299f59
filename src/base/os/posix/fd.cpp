#include "base/os/fd.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/os/system.hpp"

namespace cordon::os {

void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

std::string error_text(int error) {
  return std::generic_category().message(error);
}

void Fd::reset(int fd) {
  const int saved = errno;
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
  errno = saved;
}

Fd checked(int fd, const std::string& what) {
  if (fd < 0) throw_errno(what);
  return Fd(fd);
}

Fd open_file(const std::string& path, int flags, const std::string& what, mode_t mode) {
  return checked(::open(path.c_str(), flags | O_CLOEXEC, mode), what);
}

Fd duplicate(int fd) {
  return checked(::fcntl(fd, F_DUPFD_CLOEXEC, 3), "cannot duplicate a descriptor");
}

void set_nonblocking(int fd) {
  ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK);
}

std::optional<std::size_t> read_some(int fd, std::span<char> buffer) {
  const ssize_t count = ::read(fd, buffer.data(), buffer.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

std::optional<std::size_t> write_some(int fd, std::string_view bytes) {
  // A library may not change the program's handlers. So SIGPIPE and SIGXFSZ are blocked on this
  // thread for the call, and the one that the call raised is taken off the queue.
  sigset_t raised;
  sigset_t before;
  sigemptyset(&raised);
  sigaddset(&raised, SIGPIPE);
  sigaddset(&raised, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &raised, &before);
  const ssize_t count = ::write(fd, bytes.data(), bytes.size());
  const int error = errno;
  // A pipe whose reader leaves during the call raises the signal after a short write too.
  if (count < 0 ? error != EAGAIN : static_cast<std::size_t>(count) < bytes.size()) {
    discard_pending(raised);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  if (count < 0 && error != EAGAIN && error != EINTR) return std::nullopt;
  return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

void write_all(int fd, std::string_view bytes, const std::string& what) {
  while (!bytes.empty()) {
    const auto count = write_some(fd, bytes);
    if (!count) throw_errno(what);
    if (*count == 0) {
      pollfd entry{fd, POLLOUT, 0};
      poll_until({&entry, 1}, never);
    }
    bytes.remove_prefix(*count);
  }
}

std::string read_up_to(int fd, std::size_t limit, const std::string& what) {
  std::string bytes;
  std::array<char, 65536> buffer;
  while (bytes.size() <= limit) {
    const ssize_t count = ::read(fd, buffer.data(), buffer.size());
    if (count == 0) break;
    if (count > 0) {
      bytes.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      wait_readable(fd, never);
    } else if (errno != EINTR) {
      throw_errno(what);
    }
  }
  return bytes;
}

void read_pieces(int fd, const std::function<void(std::string_view)>& take) {
  std::array<char, 65536> buffer;
  for (ssize_t count = 0; (count = ::read(fd, buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) throw_errno("cannot read a file");
    if (count > 0) take({buffer.data(), static_cast<std::size_t>(count)});
  }
}

std::string read_pseudo_file(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 8192> buffer;
  while (file) {
    const std::size_t count = read_some(file.get(), buffer).value_or(0);
    if (count == 0) break;
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

bool poll_until(std::span<pollfd> entries, Clock::time_point deadline) {
  for (;;) {
    int timeout = -1;
    if (deadline != never) {
      const auto now = Clock::now();
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(std::max(deadline, now) - now).count();
      timeout = static_cast<int>(std::min<std::int64_t>(left, 3'600'000));
    }
    const int ready = ::poll(entries.data(), entries.size(), timeout);
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) throw_errno("poll");
    if (ready == 0 && Clock::now() >= deadline) return false;
  }
}

bool wait_readable(int fd, Clock::time_point deadline) {
  pollfd entry{fd, POLLIN, 0};
  return poll_until({&entry, 1}, deadline);
}

}  // namespace cordon::os
