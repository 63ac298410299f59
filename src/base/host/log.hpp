// Cordon's own messages, on stderr. Silent until a program enables them, as the CLI does.
// Each message is one line, with control characters escaped.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::log {

enum class Verbosity { normal, verbose };
void enable(Verbosity verbosity);

void debug(std::string_view message);
void info(std::string_view message);
/// From now on this thread's info() goes there instead, or with an empty one no longer.
void divert_info(std::function<void(std::string_view)> to);
void warn(std::string_view message);
void error(std::string_view message);

/// A line that the next one replaces, shown only on a terminal. An empty one clears it.
void progress(std::string_view message);
/// The same for several lines, which must fit the terminal.
void progress_lines(const std::vector<std::string>& lines);
/// From now on this thread's progress() goes there instead, or with an empty one no longer.
void divert_progress(std::function<void(std::string_view)> to);

}  // namespace cordon::log
