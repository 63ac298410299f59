// URLs, through Boost.URL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon::document {

struct Url {
  std::string scheme;                   ///< In lower case.
  std::string authority;                ///< The host and any port, as written.
  std::optional<std::string> userinfo;  ///< Decoded, as "user:password".
  std::string target;                   ///< The path and the query, as written.

  std::string without_userinfo() const { return scheme + "://" + authority + target; }
};
/// Empty unless it has a scheme and a host.
std::optional<Url> parse_url(std::string_view text);

/// As a relative reference: all but letters, digits and "/-._~" is escaped.
std::string percent_encode_path(std::string_view path);
/// As a value in a query.
std::string percent_encode(std::string_view text);

}  // namespace cordon::document
