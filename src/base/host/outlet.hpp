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

  /// Poll it for no event: it reports an error once the reader has gone.
  int watch_fd() const { return kind_ == Kind::file ? -1 : fd_; }

 private:
  enum class Kind { file, socket, reopened, shared_pipe, shared_terminal };
  std::optional<std::size_t> write_now(std::string_view bytes) const;

  int fd_;
  os::Fd own_;
  Kind kind_ = Kind::file;
};

}  // namespace cordon::host
