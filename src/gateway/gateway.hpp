// The host's end of a sandbox's connections: it decides, resolves and connects.
#pragma once

#include <atomic>
#include <list>
#include <thread>

#include "base/os/special_files.hpp"
#include "gateway/proxy.hpp"
#include "policy/plan.hpp"
#include "protocol/connections.hpp"

namespace cordon::gateway {

class Gateway {
 public:
  /// Takes the ports that are published. Throws a Refusal if one is in use.
  Gateway(const policy::Plan& plan, const policy::Additions& additions);
  ~Gateway() { stop(); }

  /// For the sandbox's home folder, by path.
  std::map<std::string, std::string> files() const;
  /// Once, for the loop that serves the channel.
  protocol::Connections attach(protocol::Outbox& outbox);
  /// Ends each connection. That loop must have ended.
  void stop();

  Tallies& tallies() { return tallies_; }

 private:
  struct Worker {
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  os::Fd dial(std::uint16_t listener);

  Rules rules_;
  std::vector<policy::Destination> forwarded_;
  std::vector<std::pair<os::Fd, std::uint16_t>> published_;
  std::optional<Certificates> certificates_;
  Tallies tallies_;
  os::Event stopped_;
  std::atomic<std::size_t> serving_ = 0;
  std::list<Worker> workers_;
};

}  // namespace cordon::gateway
