#include "gateway/gateway.hpp"

#include <cerrno>
#include <csignal>
#include <utility>

#include "base/host/environment.hpp"
#include "base/host/log.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"

namespace cordon::gateway {

Gateway::Gateway(const policy::Plan& plan, const policy::Additions& additions)
    : rules_{plan.grants, additions.credentials, !additions.grants.empty(),
             mapped(additions.services, &policy::ServiceShape::name)},
      keyring_(policy::secrets_of(plan.policy), plan.grants, host::variable),
      listeners_(plan.setup.listeners),
      forwarded_(plan.forwarded) {
  for (const PublishedPort& wanted : plan.policy.publish) {
    os::Fd listener = os::listen_at("127.0.0.1", wanted.host_port);
    if (!listener) {
      throw Refusal(
          Code::start_failed,
          cat("publish: cannot listen at 127.0.0.1:", wanted.host_port, ": ",
              os::error_text(errno)),
          cat("choose another port of this machine, as in --publish HOSTPORT:", wanted.port));
    }
    published_.emplace_back(std::move(listener), wanted.port);
  }
  if (!rules_.grants.empty()) certificates_.emplace(additions.ca_file);
}

std::map<std::string, std::string> Gateway::files() const {
  if (!certificates_) return {};
  return certificates_->trust_files(any_of(
      rules_.grants, [](auto& grant) { return grant.access == policy::Grant::Access::full; }));
}

void Gateway::attach(protocol::Outbox& outbox) {
  outbox_ = &outbox;
  connections_.emplace(protocol::Connections::End::host, outbox,
                       [this](const protocol::Listener& listener) { return dial(listener); });
  for (auto& [listener, port] : published_) connections_->listen(std::move(listener), {"", port});
}

bool Gateway::carries(const protocol::Frame& frame) {
  return protocol::Connections::carries(frame) || frame.type == protocol::Type::lookup;
}

void Gateway::take(const protocol::Frame& frame) {
  if (frame.type != protocol::Type::lookup) return connections_->take(frame);
  // No credit holds questions back. One that is dropped is asked again.
  if (outbox_->pending().size() > protocol::max_payload) return;
  if (const auto reply = names_.answer(frame.as<protocol::Lookup>())) outbox_->add(*reply);
}

os::Clock::time_point Gateway::prepare(std::vector<pollfd>& entries) const {
  entries.push_back({any_goes_inside_.fd(), POLLIN, 0});
  return connections_->prepare(entries);
}

void Gateway::transfer(std::span<const pollfd> entries) {
  connections_->transfer(entries.subspan(1));
  if (entries[0].revents == 0) return;
  const std::lock_guard lock(mutex_);
  any_goes_inside_.clear();
  for (auto& [socket, target] : std::exchange(going_inside_, {}))
    connections_->open(std::move(socket), target);
}

os::Fd Gateway::dial_inside(const protocol::Listener& target) {
  auto ends = os::socket_pair();
  const std::lock_guard lock(mutex_);
  going_inside_.emplace_back(std::move(ends.first), target);
  any_goes_inside_.set();
  return std::move(ends.second);
}

std::optional<policy::Destination> Gateway::destination_at(
    const protocol::Listener& listener) const {
  const auto planned = std::find(listeners_.begin(), listeners_.end(), listener);
  if (planned == listeners_.end()) return names_.destination_at(listener);
  return forwarded_.at(planned - listeners_.begin());
}

void Gateway::serve(os::Fd client, const policy::Destination& forwarded) {
  // A write of OpenSSL's can raise SIGPIPE.
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  try {
    const auto back = [this](const protocol::Listener& target) { return dial_inside(target); };
    const Proxy proxy{rules_, *certificates_, tallies_, keyring_, resolver_, back};
    proxy.serve({std::move(client), stopped_.fd()}, forwarded);
  } catch (const std::exception& error) {
    log::debug(cat("a connection ended: ", error.what()));
  }
}

os::Fd Gateway::dial(const protocol::Listener& listener) {
  workers_.remove_if([](const Worker& worker) { return worker.is_done.load(); });
  const auto forwarded = destination_at(listener);
  if (!forwarded || workers_.size() >= 2 * protocol::Connections::usual_places.most) return {};
  // Each takes three, and the usual limit is 1024.
  if (workers_.size() == 128) os::raise_open_files_limit();
  try {
    auto ends = os::socket_pair();
    Worker& worker = workers_.emplace_back();
    worker.thread = std::jthread([this, &worker, forwarded, own = std::move(ends.first)]() mutable {
      serve(std::move(own), *forwarded);
      worker.is_done = true;
    });
    return std::move(ends.second);
  } catch (const std::system_error& error) {
    workers_.remove_if([](const Worker& worker) { return !worker.thread.joinable(); });
    tallies_.note(cat("a connection was dropped: ", error.what()));
    return {};
  }
}

void Gateway::stop() {
  stopped_.set();
  workers_.clear();
}

}  // namespace cordon::gateway
