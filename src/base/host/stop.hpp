#pragma once

#include <array>
#include <atomic>
#include <stop_token>
#include <thread>

#include "base/os/special_files.hpp"

namespace cordon::host {

/// A stop token as a descriptor for poll(): readable from the moment a stop is requested.
class StopFd {
 public:
  explicit StopFd(const std::stop_token& stop) : callback_(stop, Signal{&event_}) {}

  int get() const { return event_.fd(); }

 private:
  struct Signal {
    const os::Event* event;
    void operator()() const { event->set(); }
  };
  os::Event event_;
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

/// Requests a stop when a descriptor reports `events` or an error, for as long as it lives.
class StopOn {
 public:
  StopOn(int fd, short events, EitherStop& target)
      : thread_([fd, events, &target](const std::stop_token& done) {
          const StopFd finished(done);
          std::array entries{pollfd{fd, events, 0}, pollfd{finished.get(), POLLIN, 0}};
          os::poll_until(entries, os::never);
          if (entries[0].revents != 0) target.request_stop();
        }) {}

 private:
  std::jthread thread_;
};

/// A stop token carries no cause. The executable sets this before it requests a stop for SIGINT, so
/// that the command gets the same signal.
inline std::atomic<bool> ctrl_c_was_pressed = false;

}  // namespace cordon::host
