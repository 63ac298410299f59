#include "host/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::log {
namespace {

std::atomic<spdlog::level::level_enum> threshold = spdlog::level::off;
std::atomic<bool> progress_is_shown = false;

/// Made on first use, and kept out of spdlog's registry, which belongs to the hosting program.
spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("cordon", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%n: %v");
    made.set_level(spdlog::level::debug);
    return made;
  }();
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view prefix, std::string_view message) {
  if (level < threshold) return;
  progress("");
  const std::string line = cat(prefix, printable(message));
  logger().log(level, spdlog::string_view_t(line));
}

}  // namespace

void enable(Verbosity verbosity) {
  threshold = verbosity == Verbosity::verbose ? spdlog::level::debug : spdlog::level::info;
}

void debug(std::string_view message) {
  write(spdlog::level::debug, "debug: ", message);
}
void info(std::string_view message) {
  write(spdlog::level::info, "", message);
}
void warn(std::string_view message) {
  write(spdlog::level::warn, "warning: ", message);
}
void error(std::string_view message) {
  write(spdlog::level::err, "", message);
}

void progress(std::string_view message) {
  if (message.empty() && !progress_is_shown) return;
  if (threshold == spdlog::level::off || ::isatty(STDERR_FILENO) == 0) return;
  progress_is_shown = !message.empty();
  const std::string line = cat("\r\033[K", message.empty() ? "" : "cordon: ", printable(message));
  std::fputs(line.c_str(), stderr);
}

}  // namespace cordon::log
