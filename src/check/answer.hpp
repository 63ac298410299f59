#pragma once

#include "cordon/check.hpp"

namespace cordon::checking {

inline constexpr std::size_t largest_answer = 4U << 20U;

/// One of the two is empty.
struct Answer {
  std::vector<Diagnostic> diagnostics;
  std::vector<std::string> problems;  ///< Each names the check and the key path.
};

/// Reads what the check `name` printed. Pure.
Answer read_answer(const std::string& name, std::string_view output);

}  // namespace cordon::checking
