#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include "environment/provide.hpp"

namespace cordon::verification {

/// The cells on one image get one provision, and so share its fetch, or the failure of that.
class SharedProvisions {
 public:
  environment::Provided get(const std::string& image,
                            const std::function<environment::Provided()>& make) {
    std::unique_lock lock(mutex_);
    // The first to ask makes it, on its own thread, and the others wait.
    auto& entry = made_[image];
    std::packaged_task<environment::Provided()> task;
    if (!entry.valid()) {
      task = decltype(task)(make);
      entry = task.get_future().share();
    }
    const auto made = entry;
    lock.unlock();
    if (task.valid()) task();
    return made.get();
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_future<environment::Provided>> made_;
};

}  // namespace cordon::verification
