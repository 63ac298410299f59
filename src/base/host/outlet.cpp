#include "base/host/outlet.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/os/socket.hpp"
#include "base/os/special_files.hpp"

namespace cordon::host {

Outlet::Outlet(int fd) : fd_(fd) {
  struct stat found {};
  if (::fstat(fd, &found) != 0) return;
  if (S_ISSOCK(found.st_mode)) {
    kind_ = Kind::socket;
  } else if (S_ISCHR(found.st_mode) && os::is_terminal_master(fd)) {
    kind_ = Kind::shared_terminal;  // Opening it anew would make another terminal.
  } else if (S_ISFIFO(found.st_mode) || ::isatty(fd) != 0) {
    own_ = os::reopen_nonblocking(fd);
    kind_ = own_                      ? Kind::reopened
            : S_ISFIFO(found.st_mode) ? Kind::shared_pipe
                                      : Kind::shared_terminal;
  }
}

std::optional<std::size_t> Outlet::write_now(std::string_view bytes) const {
  if (kind_ == Kind::shared_pipe || kind_ == Kind::shared_terminal ||
      (kind_ == Kind::socket && !os::can_send_without_waiting)) {
    // What polls as writable takes this much at once.
    pollfd entry{fd_, POLLOUT, 0};
    if (::poll(&entry, 1, 0) <= 0) return 0;
    bytes = bytes.substr(0, kind_ == Kind::shared_terminal ? 256 : PIPE_BUF);
  }
  if (kind_ == Kind::socket) return os::send_some(fd_, bytes);
  return os::write_some(own_ ? own_.get() : fd_, bytes);
}

Outlet::Outcome Outlet::write_from(std::string_view& bytes, int stop_fd,
                                   os::Clock::time_point deadline) {
  while (!bytes.empty()) {
    const auto count = write_now(bytes);
    if (!count) return errno == EPIPE || errno == ECONNRESET ? Outcome::closed : Outcome::failed;
    bytes.remove_prefix(*count);
    if (*count > 0) continue;
    std::array entries{pollfd{fd_, POLLOUT, 0}, pollfd{stop_fd, POLLIN, 0}};
    if (!os::poll_until(entries, deadline)) return Outcome::timed_out;
    if (entries[0].revents == 0) return Outcome::stopped;
  }
  return Outcome::written;
}

}  // namespace cordon::host
