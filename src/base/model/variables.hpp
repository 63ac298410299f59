#pragma once

#include <string_view>
#include "base/text/strings.hpp"

namespace cordon {

inline constexpr std::string_view variable_name_rule =
    "a variable's name is letters, digits and '_', and does not start with a digit";

inline bool is_variable_name(std::string_view name) {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  return !name.empty() && is_letter(name[0]) &&
         all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

}  // namespace cordon
