// The HTTP proxy that a sandbox's programs talk to.
#pragma once

#include <functional>

#include "gateway/certificates.hpp"
#include "gateway/tally.hpp"
#include "policy/additions.hpp"

namespace cordon::gateway {

struct Rules {
  std::vector<policy::Grant> grants;
  std::vector<policy::Credential> credentials;
  bool is_for_fetch = false;  ///< It decides which flag a refusal names.
};

struct Proxy {
  const Rules& rules;
  Certificates& certificates;
  Tallies& tallies;
  /// Then no connection is kept for another request. Idle ones would take the places that others
  /// wait for, and a client need never close them.
  std::function<bool()> is_crowded = [] { return false; };

  /// Serves one connection to its end. Without a host in `forwarded`, the client speaks to a proxy.
  /// Otherwise it thinks that it has reached that destination.
  void serve(Wire client, const policy::Destination& forwarded) const;
};

}  // namespace cordon::gateway
