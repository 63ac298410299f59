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

/// As in "build     1.2 s  make", and no wider than the terminal. Its parts must be printable.
std::string stage_line(std::string_view name, std::string_view time, std::string_view rest,
                       std::size_t name_width = 10);

/// Tells of each stage of one cell as it ends and, with -v, of its output.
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
  void begin(const std::string& stage, const std::string& command);
  void take(Stream stream, std::string_view bytes);
  void end(const Result& result);

  std::function<void(const std::string&)> show_;
  bool shows_output_;
  std::array<std::string, 2> partial_;
  std::string stage_;
  std::string command_;
  /// A stage that is no command, and that ends when the next begins.
  std::optional<std::pair<std::string, std::string>> waiting_for_ = std::pair("sandbox", "");
  os::Clock::time_point waiting_since_;
  bool goes_on_ = false;  ///< Cordon's own steps share one line.
  std::chrono::milliseconds spent_{};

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
