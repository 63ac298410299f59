#pragma once

#include <string_view>

#include "base/os/fd.hpp"

namespace cordon::host {

/// Writes to a descriptor of the caller's without ever blocking in the kernel, so that a reader
/// that stalls cannot hold off a deadline or a stop. Its flags stay as they are, since they are
/// shared with whoever else has it open.
class Outlet {
 public:
  explicit Outlet(int fd);

  enum class Outcome { written, closed, failed, stopped, timed_out };
  /// After `failed`, errno says why.
  Outcome write(std::string_view bytes, int stop_fd, os::Clock::time_point deadline) {
    return write_from(bytes, stop_fd, deadline);
  }
  /// Leaves in `bytes` what was not written.
  Outcome write_from(std::string_view& bytes, int stop_fd, os::Clock::time_point deadline);

  /// It reports an error once the reader has gone. macOS does only if asked, and for a socket would
  /// also report a reader that has only stopped writing.
  pollfd watch() const {
    return {kind_ == Kind::file ? -1 : fd_, static_cast<short>(kind_ == Kind::socket ? 0 : POLLHUP),
            0};
  }

 private:
  enum class Kind { file, socket, reopened, shared_pipe, shared_terminal };
  std::optional<std::size_t> write_now(std::string_view bytes) const;

  int fd_;
  os::Fd own_;
  Kind kind_ = Kind::file;
};

}  // namespace cordon::host
