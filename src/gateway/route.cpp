#include "gateway/route.hpp"

#include <ifaddrs.h>
#include <netdb.h>

#include <array>
#include <future>
#include <thread>

#include "base/document/url.hpp"
#include "base/host/environment.hpp"
#include "base/model/refusal.hpp"
#include "base/os/socket.hpp"
#include "base/os/special_files.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::gateway {
namespace {

using Addresses = std::vector<std::string>;

void add_address(const sockaddr* address, Addresses& all) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return;
  std::array<char, NI_MAXHOST> text{};
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  if (::getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0)
    all.emplace_back(text.data());
}

Addresses own_addresses() {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) os::throw_errno("cannot list this machine's addresses");
  Addresses all;
  for (const ifaddrs* one = list; one != nullptr; one = one->ifa_next)
    add_address(one->ifa_addr, all);
  ::freeifaddrs(list);
  return all;
}

/// A look-up cannot be cancelled, so it has a thread that may be left behind.
Addresses look_up(const std::string& host, int stop_fd) {
  if (policy::is_address(host)) return {host};
  const auto done = std::make_shared<os::Event>();
  std::promise<Addresses> promise;
  std::future<Addresses> answer = promise.get_future();
  std::thread([host, done, result = std::move(promise)]() mutable {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* list = nullptr;
    Addresses all;
    if (::getaddrinfo(host.c_str(), nullptr, &wanted, &list) == 0) {
      for (const addrinfo* one = list; one != nullptr; one = one->ai_next)
        add_address(one->ai_addr, all);
      ::freeaddrinfo(list);
    }
    result.set_value(std::move(all));
    done->set();
  }).detach();
  std::array entries{pollfd{done->fd(), POLLIN, 0}, pollfd{stop_fd, POLLIN, 0}};
  os::poll_until(entries, os::never);
  if (entries[1].revents != 0) throw Interrupted();
  return answer.get();
}

std::optional<std::string> either_case(const std::string& name) {
  const auto lower = host::variable(lowercase(name).c_str());
  return lower ? lower : host::variable(name.c_str());
}

Route through_proxy(const char* variable, const std::string& setting, int stop_fd) {
  const auto url = document::parse_url(contains(setting, "://") ? setting : "http://" + setting);
  const auto proxy = url ? policy::parse_destination(url->authority, 80) : std::nullopt;
  if (!proxy || url->scheme != "http")
    throw std::runtime_error(cat("this machine's ", variable, " is not an http:// address"));
  return {look_up(proxy->host, stop_fd), proxy->port, true,
          url->userinfo ? "Basic " + to_base64(*url->userinfo) : ""};
}

}  // namespace

bool is_exempt(const policy::Destination& destination, std::string_view list) {
  const std::string spaced = replace_all(lowercase(list), ",", " ");
  for (auto entry : split(spaced, ' ')) {
    if (entry == "*" || entry == destination.host) return true;
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const auto named = policy::parse_destination(entry, destination.port);
    if (named && named->port == destination.port &&
        ("." + destination.host).ends_with("." + named->host))
      return true;
  }
  return false;
}

Route find_route(const policy::Destination& destination, const policy::Grant& grant, bool is_plain,
                 int stop_fd) {
  const char* variable = is_plain ? "HTTP_PROXY" : "HTTPS_PROXY";
  auto proxy = either_case(variable);
  if (policy::is_loopback(destination.host) ||
      is_exempt(destination, either_case("NO_PROXY").value_or("")))
    proxy.reset();
  Route route{.port = destination.port};
  if (!proxy || grant.is_public_only) route.addresses = look_up(destination.host, stop_fd);
  if (grant.is_public_only) {
    const Addresses own = own_addresses();
    if (!all_of(route.addresses,
                [&](auto& address) { return policy::is_public_address(address, own); }))
      throw Denied("it has a private address");
    if (proxy && route.addresses.empty())
      throw Denied("only the proxy knows its address, which may be private");
  }
  return proxy ? through_proxy(variable, *proxy, stop_fd) : route;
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
