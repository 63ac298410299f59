// The host's end of a sandbox's connections: it decides, resolves and connects.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "base/os/special_files.hpp"
#include "gateway/names.hpp"
#include "gateway/proxy.hpp"
#include "policy/plan.hpp"
#include "protocol/connections.hpp"

namespace cordon::gateway {

class Gateway {
 public:
  /// Takes the ports that are published. Throws a Refusal if one is in use, or if a secret has no
  /// value.
  Gateway(const policy::Plan& plan, const policy::Additions& additions);
  ~Gateway() { stop(); }

  /// For the sandbox's home folder, by path.
  std::map<std::string, std::string> files() const;

  /// For the loop that serves the channel, as those of protocol::Connections.
  void attach(protocol::Outbox& outbox);
  static bool carries(const protocol::Frame& frame);
  void take(const protocol::Frame& frame);
  os::Clock::time_point prepare(std::vector<pollfd>& entries) const;
  void transfer(std::span<const pollfd> entries);
  void detach() { connections_.reset(); }

  /// Ends each connection. That loop must have ended.
  void stop();

  Tallies& tallies() { return tallies_; }

 private:
  struct Worker {
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  std::optional<policy::Destination> destination_at(const protocol::Listener& listener) const;
  os::Fd dial(const protocol::Listener& listener);
  /// On a worker's thread.
  void serve(os::Fd client, const policy::Destination& forwarded);
  os::Fd dial_inside(const protocol::Listener& target);

  Rules rules_;
  Keyring keyring_;
  std::vector<protocol::Listener> listeners_;
  std::vector<policy::Destination> forwarded_;  ///< For each of those.
  std::vector<std::pair<os::Fd, std::uint16_t>> published_;
  std::optional<Certificates> certificates_;
  Tallies tallies_;
  Names names_{rules_, tallies_};
  Resolver resolver_;
  protocol::Outbox* outbox_ = nullptr;
  std::optional<protocol::Connections> connections_;

  std::mutex mutex_;  ///< For the sockets that wait for the loop to lead them back inside.
  std::vector<std::pair<os::Fd, protocol::Listener>> going_inside_;
  os::Event any_goes_inside_;

  os::Event stopped_;
  std::list<Worker> workers_;
};

}  // namespace cordon::gateway
