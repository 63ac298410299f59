// Whatever may hold the repository's words goes into code, where no markup, link or mention works.
#pragma once

#include <string>
#include <vector>

namespace cordon::verification {

std::string inline_code(std::string_view bytes);
std::string code_block(std::string_view bytes);

/// Under a heading. Empty for no items.
std::string text_list(std::string_view title, const std::vector<std::string>& items);

}  // namespace cordon::verification
