#pragma once

#include <string>
#include <string_view>

namespace cordon {

/// Without the codes for colour and for clearing a line, which would be unreadable as escapes.
inline std::string without_colour(std::string_view text) {
  std::string plain;
  for (auto at = text.find("\033["); at != std::string_view::npos; at = text.find("\033[")) {
    const auto end = text.find_first_not_of("0123456789;", at + 2);
    const bool is_colour = end != std::string_view::npos && (text[end] == 'm' || text[end] == 'K');
    plain += text.substr(0, is_colour ? at : at + 2);
    text.remove_prefix(is_colour ? end + 1 : at + 2);
  }
  return plain.append(text);
}

}  // namespace cordon
