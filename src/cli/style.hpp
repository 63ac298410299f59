// Text for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon::cli {

enum class Colour { red = 31, green = 32, yellow = 33, cyan = 36 };

/// In colour only if stdout is a terminal and NO_COLOR is not set.
std::string coloured(Colour colour, std::string_view text);

/// A command's output as quoted lines, which can steer neither a terminal nor a CI runner.
std::string quoted_lines(std::string_view output);

/// The first line as it is, but printable, and the others quoted.
std::string paragraph(std::string_view text);

/// Rows as aligned columns.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace cordon::cli
