#include "document/url.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace cordon::document {

std::string percent_encode_path(std::string_view path) {
  boost::urls::encoding_opts options;
  options.lower_case = true;
  return boost::urls::encode(path, boost::urls::unreserved_chars + '/', options);
}

}  // namespace cordon::document
