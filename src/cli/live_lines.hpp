#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace cordon::cli {

/// Lines at the foot of a terminal that are drawn anew four times a second. In a log there are
/// none.
class LiveLines {
 public:
  /// `fd` gets the lasting text. `current` is called on a thread of its own.
  LiveLines(int fd, std::function<std::vector<std::string>()> current);
  ~LiveLines();

  /// Calls `write` with the lines out of its way. A stdout that fails must not change a verdict, so
  /// its errors are left for the summary to find.
  void above(const std::function<void(int fd)>& write);

 private:
  int fd_;
  std::mutex mutex_;
  std::condition_variable_any tick_;
  std::jthread thread_;  ///< Last, so that it ends before what it uses.
};

}  // namespace cordon::cli
