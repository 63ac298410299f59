// The sandbox's name server. The host answers each question, and says where to listen for a name.
#pragma once

#include <deque>
#include <string>

#include "protocol/connections.hpp"

namespace cordon::supervisor {

/// A port that is taken at one address cannot be taken at all addresses, as most servers want it.
/// So a name's ports are taken only from its look-up until release().
class NameServer {
 public:
  /// It does nothing without an address, or where the runtime keeps port 53 from it.
  NameServer(const std::string& address, protocol::Connections& connections,
             protocol::Outbox& outbox);

  pollfd interest() const;
  void transfer(const pollfd& polled);
  void take(const protocol::LookedUp& reply);
  void release();

 private:
  bool listen(const protocol::Listener& wanted);

  protocol::Connections& connections_;
  protocol::Outbox& outbox_;
  os::Fd socket_;
  std::deque<protocol::Listener> taken_;  ///< The one that was last asked for is last.
};

}  // namespace cordon::supervisor
