#include "gateway/resolver.hpp"

#include <ifaddrs.h>
#include <netdb.h>

#include <array>
#include <map>
#include <mutex>
#include <thread>

#include "base/model/refusal.hpp"
#include "base/os/special_files.hpp"
#include "policy/hosts.hpp"

namespace cordon::gateway {
namespace {

void add_address(const sockaddr* address, Addresses& all) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return;
  std::array<char, NI_MAXHOST> text{};
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  if (::getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0)
    all.emplace_back(text.data());
}

}  // namespace

Addresses own_addresses() {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) os::throw_errno("cannot list this machine's addresses");
  Addresses all;
  for (const ifaddrs* one = list; one != nullptr; one = one->ifa_next)
    add_address(one->ifa_addr, all);
  ::freeifaddrs(list);
  return all;
}

std::optional<Addresses> Resolver::ask_system(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  Addresses all;
  const int error = ::getaddrinfo(host.c_str(), nullptr, &wanted, &list);
  if (error == EAI_NONAME || error == EAI_NODATA) return all;
  if (error != 0) return std::nullopt;
  for (const addrinfo* one = list; one != nullptr; one = one->ai_next)
    add_address(one->ai_addr, all);
  ::freeaddrinfo(list);
  return all;
}

struct Resolver::State {
  struct Known {
    Addresses addresses;
    os::Clock::time_point until;
    std::shared_ptr<os::Event> pending;
  };

  Ask ask;
  std::chrono::milliseconds keeps{};
  std::mutex mutex;
  std::map<std::string, Known> known;

  void refresh(const std::string& host) {
    std::optional<Addresses> found = ask(host);
    for (const auto pause : {100ms, 500ms}) {
      if (found) break;
      std::this_thread::sleep_for(pause);
      found = ask(host);
    }
    const std::lock_guard lock(mutex);
    Known& entry = known[host];
    // A name that was there a moment ago has hardly gone.
    if (found && !found->empty()) entry.addresses = *found;
    entry.until = os::Clock::now() + (entry.addresses.empty() ? 0ms : keeps);
    std::exchange(entry.pending, nullptr)->set();
  }
};

Resolver::Resolver(Ask ask, std::chrono::milliseconds keeps) : state_(std::make_shared<State>()) {
  state_->ask = std::move(ask);
  state_->keeps = keeps;
}

Addresses Resolver::look_up(const std::string& host, int stop_fd) {
  if (policy::is_address(host)) return {host};
  std::unique_lock lock(state_->mutex);
  const auto now = os::Clock::now();
  constexpr std::size_t many = 4096;
  if (state_->known.size() > many) {
    std::erase_if(state_->known, [&](const auto& one) {
      return !one.second.pending && one.second.until + state_->keeps < now;
    });
  }
  State::Known& entry = state_->known[host];
  if (now < entry.until) return entry.addresses;
  const auto done = entry.pending ? entry.pending : std::make_shared<os::Event>();
  if (!entry.pending) std::thread([state = state_, host] { state->refresh(host); }).detach();
  entry.pending = done;
  lock.unlock();
  std::array entries{pollfd{done->fd(), POLLIN, 0}, pollfd{stop_fd, POLLIN, 0}};
  os::poll_until(entries, os::never);
  if (entries[1].revents != 0) throw Interrupted();
  lock.lock();
  return state_->known[host].addresses;
}

}  // namespace cordon::gateway
