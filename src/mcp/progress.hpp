#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "mcp/protocol.hpp"

namespace cordon::mcp {

/// Tells a client that asked for it, every two seconds, that its call is still being worked on.
class Progress {
 public:
  Progress(const Message& request, std::function<void(const std::string&)> send)
      : token_(request.params["_meta"]["progressToken"]),
        message_(request.params["name"].text()),
        send_(std::move(send)) {
    if (!token_.is_null()) thread_ = std::jthread([this](const auto& stop) { tick(stop); });
  }

  void set_message(std::string message) {
    const std::lock_guard lock(mutex_);
    message_ = std::move(message);
  }

 private:
  void tick(const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    for (int seconds = 2;; seconds += 2) {
      never.wait_for(lock, stop, std::chrono::seconds(2), [] { return false; });
      if (stop.stop_requested()) return;
      const std::string line = progress_notification(token_, seconds, message_);
      lock.unlock();
      send_(line);
      lock.lock();
    }
  }

  document::Value token_;
  std::mutex mutex_;
  std::string message_;
  std::function<void(const std::string&)> send_;
  std::jthread thread_;
};

}  // namespace cordon::mcp
