// File descriptors, for the host and the supervisor. Failures throw std::system_error.
#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace cordon {
using namespace std::chrono_literals;
}  // namespace cordon

namespace cordon::os {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point never = Clock::time_point::max();

/// A time that is too far off for the clock counts as a hundred years.
inline Clock::time_point deadline_in(std::chrono::milliseconds time) {
  return Clock::now() + std::clamp<std::chrono::milliseconds>(time, {}, std::chrono::years(100));
}

[[noreturn]] void throw_errno(const std::string& what);
std::string error_text(int error);

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  /// Leaves errno as it was.
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

/// Takes the result of a call that returns a descriptor, or -1 and errno.
Fd checked(int fd, const std::string& what);

/// As open(2), and closed at an exec. `what` starts the message of a failure.
Fd open_file(const std::string& path, int flags, const std::string& what, mode_t mode = 0600);

/// A copy above the standard three, so that placing one of them never overwrites it.
Fd duplicate(int fd);

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

/// Fewer wake-ups for bulk data. The kernel may decline.
void widen_pipe(int fd, int bytes = 256 << 10);
void set_nonblocking(int fd);

/// The bytes read; 0 at the end or after an error; empty if the call would block.
std::optional<std::size_t> read_some(int fd, std::span<char> buffer);

/// The bytes written, which may be 0; empty after an error. Never raises SIGPIPE.
std::optional<std::size_t> write_some(int fd, std::string_view bytes);

/// For files, and for other descriptors that may block.
void write_all(int fd, std::string_view bytes, const std::string& what);

/// Reads to the end, but stops once it holds more than `limit` bytes.
std::string read_up_to(int fd, std::size_t limit, const std::string& what);

/// Calls `take` for each piece of a file, to its end.
void read_pieces(int fd, const std::function<void(std::string_view)>& take);
/// A file of the kernel's, such as one in /proc. Empty if it cannot be read.
std::string read_pseudo_file(const std::string& path);

/// False if the deadline came first. Entries with a negative descriptor are ignored.
bool poll_until(std::span<pollfd> entries, Clock::time_point deadline);

bool wait_readable(int fd, Clock::time_point deadline);

}  // namespace cordon::os
