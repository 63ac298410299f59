#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "cordon/verify.hpp"
#include "os/fd.hpp"

namespace cordon::cli {

/// Shows a line for each command as it starts and ends and, with -v, its output. On a terminal, a
/// live line has the running command's time and its last line of output.
class Progress {
 public:
  explicit Progress(int fd) : fd_(fd) {}
  void attach(VerifyOptions& options, bool show_output);

 private:
  void begin(const std::string& label, const std::string& command);
  void take(Stream stream, std::string_view bytes, bool show_output);
  void end(const Result& result);
  void show(const std::string& text) const;
  void keep_live_line(const std::stop_token& stop);

  int fd_;
  std::mutex mutex_;
  std::condition_variable_any tick_;
  std::optional<os::Clock::time_point> began_;  ///< Of the command that is running.
  std::string recent_;
  std::array<std::string, 2> partial_;
  std::jthread live_;  ///< Last, so that it ends before what it uses.
};

}  // namespace cordon::cli
