#pragma once

#include "cordon/request.hpp"
#include "sandbox/streams.hpp"

namespace cordon::sandbox {

/// Sends a command's stdin, never more than the window ahead of what the command has taken.
class InputFeed {
 public:
  /// Throws a Refusal for a descriptor that cannot be read at all.
  InputFeed(const Stdin& input, const Streams::Handle& stream, std::size_t window);

  bool is_open() const { return is_open_; }
  /// It never has to wait for the caller.
  bool is_at_hand() const { return fd_ < 0; }

  void send_bytes();
  pollfd interest() const;
  /// Once interest() has been reported. Returns an errno value, or 0. After an error the command
  /// is not told that its input has ended, since it would take a part for the whole.
  int send_from_descriptor();

  void taken(std::size_t count);
  void abandon() { is_open_ = false; }

 private:
  void send(std::string_view bytes);

  const Streams::Handle& stream_;
  std::size_t window_;
  std::string_view bytes_;
  int fd_ = -1;
  bool is_open_ = false;
  std::size_t in_flight_ = 0;
  std::string buffer_;
};

}  // namespace cordon::sandbox
