#include "base/host/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <mutex>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::log {
namespace {

std::atomic<spdlog::level::level_enum> threshold = spdlog::level::off;
std::mutex terminal_mutex;
std::size_t lines_shown = 0;
thread_local std::function<void(std::string_view)> diversion;
thread_local std::function<void(std::string_view)> info_diversion;

void replace_lines(const std::vector<std::string>& lines) {
  if (lines.empty() && lines_shown == 0) return;
  if (threshold == spdlog::level::off || ::isatty(STDERR_FILENO) == 0) return;
  std::string text = lines_shown > 1 ? cat("\r\033[", lines_shown - 1, "A\033[J") : "\r\033[K";
  for (const std::string& line : lines)
    text += cat(&line == lines.data() ? "" : "\n", printable(line));
  lines_shown = lines.size();
  std::fputs(text.c_str(), stderr);
}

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
  const std::lock_guard lock(terminal_mutex);
  replace_lines({});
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
void divert_info(std::function<void(std::string_view)> to) {
  info_diversion = std::move(to);
}
void info(std::string_view message) {
  if (info_diversion) return info_diversion(message);
  write(spdlog::level::info, "", message);
}
void warn(std::string_view message) {
  write(spdlog::level::warn, "warning: ", message);
}
void error(std::string_view message) {
  write(spdlog::level::err, "", message);
}

void progress(std::string_view message) {
  if (diversion) return diversion(message);
  progress_lines(message.empty() ? std::vector<std::string>()
                                 : std::vector{cat("cordon: ", message)});
}

void progress_lines(const std::vector<std::string>& lines) {
  const std::lock_guard lock(terminal_mutex);
  replace_lines(lines);
}

void divert_progress(std::function<void(std::string_view)> to) {
  diversion = std::move(to);
}

}  // namespace cordon::log
