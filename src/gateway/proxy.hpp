// The HTTP proxy that a sandbox's programs talk to.
#pragma once

#include <functional>

#include "gateway/certificates.hpp"
#include "gateway/keyring.hpp"
#include "gateway/resolver.hpp"
#include "gateway/rules.hpp"
#include "gateway/tally.hpp"
#include "protocol/messages.hpp"

namespace cordon::gateway {

struct Proxy {
  const Rules& rules;
  Certificates& certificates;
  Tallies& tallies;
  Keyring& keyring;
  Resolver& resolver;
  /// A socket that leads back into the sandbox, as protocol::Connections::open() has it.
  std::function<os::Fd(const protocol::Listener&)> dial_inside;

  /// Serves one connection to its end. Without a host in `forwarded`, the client speaks to a proxy.
  /// Otherwise it thinks that it has reached that destination.
  void serve(Wire client, const policy::Destination& forwarded) const;
};

}  // namespace cordon::gateway
