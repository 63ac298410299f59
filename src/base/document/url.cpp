#include "base/document/url.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include "base/text/strings.hpp"

namespace cordon::document {

std::optional<Url> parse_url(std::string_view text) {
  const auto parsed = boost::urls::parse_uri(text);
  if (!parsed || parsed->encoded_host().empty()) return std::nullopt;
  Url url{.scheme = lowercase(parsed->scheme()),
          .authority = std::string(parsed->encoded_host_and_port()),
          .target = std::string(parsed->encoded_target())};
  if (parsed->has_userinfo()) url.userinfo = parsed->user() + ":" + parsed->password();
  return url;
}

std::string percent_encode_path(std::string_view path) {
  boost::urls::encoding_opts options;
  options.lower_case = true;
  return boost::urls::encode(path, boost::urls::unreserved_chars + '/', options);
}

std::string percent_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace cordon::document
