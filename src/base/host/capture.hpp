// Short-lived helpers, such as an engine probe or git: bounded in time and in what is kept.
#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/host/environment.hpp"
#include "base/host/process.hpp"

namespace cordon::host {

struct Completed {
  std::optional<int> status;  ///< Empty if it was killed at its deadline.
  std::string out;
  std::string err;  ///< Only the end of it.

  bool ok() const { return status == 0; }
};

struct CaptureOptions {
  std::chrono::milliseconds timeout = probe_time();
  std::stop_token stop;              ///< When it fires, the child is killed and Interrupted thrown.
  std::size_t max_out = 16U << 20U;  ///< Reading ends a little past it, and the child is killed.
  int input = -1;
  std::function<void(std::string_view)> on_out;  ///< Takes stdout in place of Completed::out.
  std::function<void(std::string_view)> on_err;
};

/// Starts at construction, so that other work can go on before finish().
class Capture {
 public:
  Capture(const Command& command, CaptureOptions options);
  Completed finish();

 private:
  bool read_from(os::Pipe& pipe, Completed& completed);

  CaptureOptions options_;
  os::Pipe out_ = os::make_pipe();
  os::Pipe err_ = os::make_pipe();
  Process process_;
  os::Clock::time_point deadline_;
};

Completed capture(const Command& command, CaptureOptions options = {});

/// Appends `more`, keeping only the last few kilobytes.
void keep_tail(std::string& tail, std::string_view more);

}  // namespace cordon::host
