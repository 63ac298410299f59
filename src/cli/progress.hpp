#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/os/fd.hpp"
#include "cordon/verify.hpp"

namespace cordon::cli {

/// Tells of each command of one cell as it starts and ends and, with -v, of its output.
class Progress {
 public:
  Progress(std::function<void(const std::string&)> show, bool shows_output)
      : show_(std::move(show)), shows_output_(shows_output) {}
  void attach(VerifyOptions& options);

  /// The running step's time and its last line of output. Empty between steps. From any thread.
  std::string live_line() const;
  /// For work that is not a command, such as a fetch.
  void note(std::string_view text);

 private:
  void begin(const std::string& label, const std::string& command);
  void take(Stream stream, std::string_view bytes);
  void end(const Result& result);

  std::function<void(const std::string&)> show_;
  bool shows_output_;
  std::array<std::string, 2> partial_;

  mutable std::mutex mutex_;  ///< For the members below.
  std::optional<os::Clock::time_point> began_;
  std::string label_;
  std::string recent_;
};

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
