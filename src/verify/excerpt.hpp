#pragma once

#include <string>

#include "cordon/result.hpp"

namespace cordon::verification {

/// Enough of a failed command's output to see the cause: the first lines that look like a failure,
/// and the last `end_lines` that are not a table of coverage. It starts with a sentence. Pure.
std::string excerpt(const Captured& output, std::size_t end_lines = 25);

/// A text up to such an excerpt.
std::string_view without_excerpt(std::string_view text);

}  // namespace cordon::verification
