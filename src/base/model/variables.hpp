#pragma once

#include <algorithm>
#include <string_view>

namespace cordon {

inline constexpr std::string_view variable_name_rule =
    "a variable's name is letters, digits and '_', and does not start with a digit";

inline bool is_variable_name(std::string_view name) {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  return !name.empty() && is_letter(name[0]) && std::all_of(name.begin(), name.end(), [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9');
  });
}

}  // namespace cordon
