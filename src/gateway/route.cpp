#include "gateway/route.hpp"

#include <array>

#include "base/document/url.hpp"
#include "base/host/environment.hpp"
#include "base/model/refusal.hpp"
#include "base/os/socket.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::gateway {
namespace {

std::optional<std::string> either_case(const std::string& name) {
  const auto lower = host::variable(lowercase(name).c_str());
  return lower ? lower : host::variable(name.c_str());
}

Route through_proxy(const char* variable, const std::string& setting, Resolver& resolver,
                    int stop_fd) {
  const auto url = document::parse_url(contains(setting, "://") ? setting : "http://" + setting);
  const auto proxy = url ? policy::parse_destination(url->authority, 80) : std::nullopt;
  if (!proxy || url->scheme != "http")
    throw std::runtime_error(cat("this machine's ", variable, " is not an http:// address"));
  return {resolver.look_up(proxy->host, stop_fd), proxy->port, true,
          url->userinfo ? "Basic " + to_base64(*url->userinfo) : ""};
}

}  // namespace

bool is_exempt(const policy::Destination& destination, std::string_view list) {
  const std::string spaced = replace_all(lowercase(list), ",", " ");
  for (auto entry : split(spaced, ' ')) {
    if (entry == "*" || entry == destination.host || policy::is_in_network(destination.host, entry))
      return true;
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const auto named = policy::parse_destination(entry, destination.port);
    if (named && named->port == destination.port &&
        ("." + destination.host).ends_with("." + named->host))
      return true;
  }
  return false;
}

Route find_route(const policy::Destination& destination, const policy::Grant& grant, bool is_plain,
                 Resolver& resolver, int stop_fd) {
  const char* variable = is_plain ? "HTTP_PROXY" : "HTTPS_PROXY";
  auto proxy = either_case(variable);
  if (policy::is_loopback(destination.host) ||
      is_exempt(destination, either_case("NO_PROXY").value_or("")))
    proxy.reset();
  Route route{.port = destination.port};
  if (!proxy || grant.is_public_only) route.addresses = resolver.look_up(destination.host, stop_fd);
  if (grant.is_public_only) {
    const Addresses own = own_addresses();
    if (!all_of(route.addresses,
                [&](auto& address) { return policy::is_public_address(address, own); }))
      throw Denied("it has a private address");
    if (proxy && route.addresses.empty())
      throw Denied("only the proxy knows its address, which may be private");
  }
  return proxy ? through_proxy(variable, *proxy, resolver, stop_fd) : route;
}

Wire connect(const Route& route, int stop_fd) {
  std::string problem = "its name is not known";
  for (const std::string& address : route.addresses) {
    os::Fd socket = os::begin_connecting(address, route.port);
    int error = socket ? ETIMEDOUT : errno;
    std::array entries{pollfd{socket.get(), POLLOUT, 0}, pollfd{stop_fd, POLLIN, 0}};
    const auto patience = &address == &route.addresses.back() ? 30s : 3s;
    if (socket && os::poll_until(entries, os::Clock::now() + patience))
      error = os::connection_error(socket.get());
    if (entries[1].revents != 0) throw Interrupted();
    if (error == 0) return {std::move(socket), stop_fd};
    problem = os::error_text(error);
  }
  throw std::runtime_error(cat(route.is_proxy ? "this machine's proxy: " : "", problem));
}

}  // namespace cordon::gateway
