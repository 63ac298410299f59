// URLs, through Boost.URL.
#pragma once

#include <string>
#include <string_view>

namespace cordon::document {

/// As a relative reference: all but letters, digits and "/-._~" is escaped.
std::string percent_encode_path(std::string_view path);

}  // namespace cordon::document
