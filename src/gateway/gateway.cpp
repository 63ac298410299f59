#include "gateway/gateway.hpp"

#include <cerrno>
#include <csignal>

#include "base/host/log.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"

namespace cordon::gateway {

Gateway::Gateway(const policy::Plan& plan, const policy::Additions& additions)
    : rules_{plan.grants, additions.credentials, !additions.grants.empty()},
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

protocol::Connections Gateway::attach(protocol::Outbox& outbox) {
  protocol::Connections connections(protocol::Connections::End::host, outbox,
                                    [this](std::uint16_t listener) { return dial(listener); });
  for (auto& [listener, port] : published_) connections.listen(std::move(listener), port);
  return connections;
}

os::Fd Gateway::dial(std::uint16_t listener) {
  workers_.remove_if([](const Worker& worker) { return worker.is_done.load(); });
  if (listener >= forwarded_.size() || workers_.size() >= 2 * protocol::Connections::most)
    return {};
  try {
    auto ends = os::socket_pair();
    Worker& worker = workers_.emplace_back();
    worker.thread = std::jthread([this, &worker, listener, own = std::move(ends.first)]() mutable {
      // A write of OpenSSL's can raise SIGPIPE.
      sigset_t all;
      sigfillset(&all);
      ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
      ++serving_;
      try {
        const Proxy proxy{rules_, *certificates_, tallies_,
                          [this] { return serving_ > protocol::Connections::most / 2; }};
        proxy.serve({std::move(own), stopped_.fd()}, forwarded_[listener]);
      } catch (const std::exception& error) {
        log::debug(cat("a connection ended: ", error.what()));
      }
      --serving_;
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
