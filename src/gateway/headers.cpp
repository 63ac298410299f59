#include "gateway/headers.hpp"

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::gateway {
namespace {

using http::field;

bool is_git_fetch(const http::request_header<>& request) {
  const std::string_view target = request.target();
  return request.method() == http::verb::post && target.ends_with("/git-upload-pack") &&
         !contains_any(target, {"?", "#", ";"}) &&
         request[field::content_type] == "application/x-git-upload-pack-request";
}

/// Keeps their order. A field whose name `change` would change is left out.
template <class Change>
void change_fields(http::fields& fields, const Change& change) {
  std::vector<std::pair<std::string, std::string>> all;
  for (const auto& one : fields) all.emplace_back(one.name_string(), one.value());
  fields.clear();
  for (const auto& [name, value] : all) {
    if (change(name) == name) fields.insert(name, change(value));
  }
}

}  // namespace

std::string why_not_a_read(const RequestParser& parser) {
  const auto& request = parser.get();
  if (request.count(field::upgrade) > 0 && request[field::upgrade] != "h2c") return "an upgrade";
  if (contains(request.target(), "service=git-receive-pack")) return "a git push";
  if (is_git_fetch(request)) return "";
  if (request.method() != http::verb::get && request.method() != http::verb::head)
    return cat("a ", printable(std::string_view(request.method_string()).substr(0, 20)));
  return parser.is_done() ? "" : "a request with a body";
}

std::string upgrade_of(const http::fields& fields) {
  // A client offers h2c unasked, and does as well without.
  return fields[field::upgrade] == "h2c" ? "" : std::string(fields[field::upgrade]);
}

std::vector<std::string> put_in_secrets(http::fields& request, const Origin& origin,
                                        const Keyring& keyring) {
  std::vector<std::string> names;
  change_fields(request, [&](const std::string& text) {
    Keyring::Filled filled = keyring.fill_in(text, origin);
    append(names, filled.names);
    return std::move(filled.text);
  });
  request.set(field::accept_encoding, "identity");
  request.erase(field::sec_websocket_extensions);
  return names;
}

void mask_header(ResponseParser& parser, const Mask& mask) {
  auto& response = parser.get();
  const auto is_compressed = [](const auto& one) {
    return (one.name() == field::content_encoding || one.name() == field::transfer_encoding) &&
           !is_one_of(lowercase(one.value()), {"", "identity", "chunked"});
  };
  if (!parser.is_done() && any_of(response, is_compressed))
    throw std::runtime_error("it compressed its answer unasked, so a secret could not be masked");
  response.reason(mask.whole(response.reason()));
  change_fields(response, [&](const std::string& text) { return mask.whole(text); });
}

}  // namespace cordon::gateway
