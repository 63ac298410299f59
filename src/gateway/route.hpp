// The way from the host to a destination that is granted.
#pragma once

#include "gateway/resolver.hpp"
#include "gateway/rules.hpp"
#include "gateway/wire.hpp"

namespace cordon::gateway {

struct Route {
  std::vector<std::string> addresses;  ///< Of the destination or of the host's proxy.
  std::uint16_t port = 0;
  bool is_proxy = false;
  std::string proxy_authorization;
};

/// Looks the name up once, and holds each of its addresses to the grant. Throws Denied if they are
/// not public and must be.
Route find_route(const policy::Destination& destination, const policy::Grant& grant, bool is_plain,
                 Resolver& resolver, int stop_fd);
Wire connect(const Route& route, int stop_fd);

/// Whether a list such as that of NO_PROXY names it, or a range with its address. Pure.
bool is_exempt(const policy::Destination& destination, std::string_view list);

}  // namespace cordon::gateway
