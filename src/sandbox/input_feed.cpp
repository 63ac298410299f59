#include "sandbox/input_feed.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/model/refusal.hpp"
#include "base/os/special_files.hpp"

namespace cordon::sandbox {
namespace {

void require_readable(int fd) {
  struct stat status {};
  const int flags = ::fcntl(fd, F_GETFL);
  const bool is_open = flags >= 0 && (flags & O_ACCMODE) != O_WRONLY && ::fstat(fd, &status) == 0;
  if (is_open && !S_ISDIR(status.st_mode)) return;
  throw Refusal(Code::invalid_request,
                is_open ? "stdin: it is a folder" : "stdin: it is not open for reading",
                "give a file or a pipe as the input");
}

}  // namespace

InputFeed::InputFeed(const Stdin& input, const Streams::Handle& stream, std::size_t window)
    : stream_(stream), window_(window) {
  if (const auto* bytes = std::get_if<std::string>(&input)) bytes_ = *bytes;
  if (const auto* descriptor = std::get_if<Descriptor>(&input)) fd_ = descriptor->fd;
  if (fd_ >= 0) require_readable(fd_);
  is_open_ = fd_ >= 0 || !bytes_.empty();
}

void InputFeed::send(std::string_view bytes) {
  stream_.send(bytes.empty() ? protocol::Type::input_end : protocol::Type::input, bytes);
  in_flight_ += bytes.size();
  is_open_ = !bytes.empty();
}

void InputFeed::send_bytes() {
  while (is_open_ && fd_ < 0 && in_flight_ < window_) {
    const std::string_view piece = bytes_.substr(0, protocol::chunk_size);
    bytes_.remove_prefix(piece.size());
    send(piece);
  }
}

pollfd InputFeed::interest() const {
  return {is_open_ && in_flight_ < window_ ? fd_ : -1, POLLIN, 0};
}

int InputFeed::send_from_descriptor() {
  if (!is_open_) return 0;
  buffer_.resize(window_ / 4);
  const ssize_t count = ::read(fd_, buffer_.data(), buffer_.size());
  const int error = count < 0 ? errno : 0;
  if (error == EAGAIN || error == EINTR) return 0;
  // The master of a terminal has no other way to say that the other side has closed.
  if (error != 0 && !(error == EIO && os::is_terminal_master(fd_))) {
    is_open_ = false;
    return error;
  }
  send({buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
  return 0;
}

void InputFeed::taken(std::size_t count) {
  in_flight_ -= std::min(in_flight_, count);
}

}  // namespace cordon::sandbox
