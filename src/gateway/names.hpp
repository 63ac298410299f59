// Answers to the sandbox's look-ups. Each granted name gets an address of the sandbox's loopback,
// which leads to the gateway. No question goes any further.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "gateway/rules.hpp"
#include "gateway/tally.hpp"
#include "protocol/messages.hpp"

namespace cordon::gateway {

class Names {
 public:
  Names(const Rules& rules, Tallies& tallies) : rules_(rules), tallies_(tallies) {}

  /// Empty if the datagram is not a question of DNS.
  std::optional<protocol::LookedUp> answer(const protocol::Lookup& lookup);
  /// Whom a connection to one of those addresses is meant for.
  std::optional<policy::Destination> destination_at(const protocol::Listener& listener) const;

 private:
  /// Empty if there is none left.
  std::string address_for(const std::string& name);

  const Rules& rules_;
  Tallies& tallies_;
  std::map<std::string, std::string> addresses_;  ///< By name.
  std::map<std::string, std::string> names_;      ///< By address.
};

}  // namespace cordon::gateway
