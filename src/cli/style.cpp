#include "cli/style.hpp"

#include <unistd.h>

#include "base/host/environment.hpp"
#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::cli {

std::string coloured(Colour colour, std::string_view text) {
  if (::isatty(STDOUT_FILENO) == 0 || host::variable("NO_COLOR") ||
      host::variable("TERM") == "dumb")
    return std::string(text);
  return cat("\033[1;", static_cast<int>(colour), "m", text, "\033[0m");
}

std::string quoted_lines(std::string_view output) {
  std::string text;
  for (auto line : split(output, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    text += cat("  | ", printable(without_colour(line)), '\n');
  }
  return text;
}

std::string paragraph(std::string_view text) {
  const auto end = std::min(text.find('\n'), text.size());
  return cat(printable(text.substr(0, end)), '\n', quoted_lines(text.substr(end)));
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], printable(row[i]).size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::string cell = printable(row[i]);
      if (i + 1 < row.size()) cell.resize(widths[i] + 2, ' ');
      text += cell;
    }
    text += '\n';
  }
  return text;
}

}  // namespace cordon::cli
