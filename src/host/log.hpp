// Cordon's own messages, on stderr. Silent until a program enables them, as the CLI does.
// Each message is one line, with control characters escaped.
#pragma once

#include <string_view>

namespace cordon::log {

enum class Verbosity { normal, verbose };
void enable(Verbosity verbosity);

void debug(std::string_view message);
void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

/// A line that the next one replaces, shown only on a terminal. An empty one clears it.
void progress(std::string_view message);

}  // namespace cordon::log
