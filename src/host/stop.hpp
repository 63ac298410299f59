#pragma once

#include <sys/eventfd.h>

#include <stop_token>

#include "posix/fd.hpp"

namespace cordon::host {

/// A stop token as a descriptor for poll(): readable from the moment a stop is requested.
class StopFd {
 public:
  explicit StopFd(const std::stop_token& stop)
      : event_(posix::checked(::eventfd(0, EFD_CLOEXEC), "eventfd")),
        callback_(stop, Signal{event_.get()}) {}

  int get() const { return event_.get(); }

 private:
  struct Signal {
    int fd;
    void operator()() const { ::eventfd_write(fd, 1); }
  };
  posix::Fd event_;
  std::stop_callback<Signal> callback_;
};

/// Stops when either of two tokens does, or when it is told to.
class EitherStop {
 public:
  EitherStop(const std::stop_token& first, const std::stop_token& second)
      : first_(first, Forward{source_}), second_(second, Forward{source_}) {}

  std::stop_token token() const { return source_.get_token(); }
  void request_stop() { source_.request_stop(); }

 private:
  struct Forward {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };
  std::stop_source source_;
  std::stop_callback<Forward> first_;
  std::stop_callback<Forward> second_;
};

}  // namespace cordon::host
