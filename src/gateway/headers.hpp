// What the gateway changes in the headers of requests and answers. Pure.
#pragma once

#include <string>
#include <vector>

#include "gateway/http.hpp"
#include "gateway/keyring.hpp"

namespace cordon::gateway {

/// Empty if the request only reads.
std::string why_not_a_read(const RequestParser& parser);

/// The protocol that it asks to go on in, or nothing.
std::string upgrade_of(const http::fields& fields);

/// The next hop gets the body in the framing that was parsed here, and in no other.
template <class Parser>
void drop_fields_of_this_hop(Parser& parser) {
  using http::field;
  auto& message = parser.get();
  for (const field name : {field::connection, field::keep_alive, field::proxy_connection,
                           field::proxy_authorization, field::te, field::trailer, field::upgrade,
                           field::transfer_encoding, field::http2_settings, field::alt_svc})
    message.erase(name);
  if (parser.chunked()) message.chunked(true);
  if (parser.content_length()) message.content_length(parser.content_length());
}

/// For an origin that has secrets. Returns the names of those that were put in, and asks for an
/// answer that can be masked.
std::vector<std::string> put_in_secrets(http::fields& request, const Origin& origin,
                                        const Keyring& keyring);

/// Throws if the body that follows cannot be masked.
void mask_header(ResponseParser& parser, const Mask& mask);

}  // namespace cordon::gateway
