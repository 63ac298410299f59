#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>

namespace cordon::sandbox {

/// A lock that is granted in the order of asking, and whose wait can be cancelled.
class Turns {
 public:
  /// A place in the line, from construction to destruction.
  class Turn {
   public:
    explicit Turn(Turns& turns) : turns_(turns) {
      const std::lock_guard lock(turns_.mutex_);
      turns_.line_.push_back(this);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(turns_.mutex_);
      turns_.line_.remove(this);
      turns_.changed_.notify_all();
    }

    /// Blocks until it is first. False if `stop` has fired.
    bool await(const std::stop_token& stop) const {
      std::unique_lock lock(turns_.mutex_);
      turns_.changed_.wait(lock, stop, [this] { return turns_.line_.front() == this; });
      return !stop.stop_requested();
    }

   private:
    Turns& turns_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<const Turn*> line_;
};

}  // namespace cordon::sandbox
