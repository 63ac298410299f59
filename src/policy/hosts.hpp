// Which hosts a sandbox may reach. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/policy.hpp"

namespace cordon::policy {

struct Destination {
  std::string host;  ///< As normal_host() gives it.
  std::uint16_t port = 0;

  bool operator==(const Destination&) const = default;
  /// As in a URL, and as a flag takes it. A port of 0 is left out.
  std::string text() const;
};

/// A name in lower case and without a last dot, or an address in its one usual form, without
/// brackets. Empty for anything else, such as the other ways to write an address in numbers.
std::optional<std::string> normal_host(std::string_view host);
bool is_address(const std::string& host);

/// "HOST:PORT", or "HOST" if there is a usual port.
std::optional<Destination> parse_destination(std::string_view text, std::uint16_t usual_port = 0);
/// "[HOSTPORT:]PORT"
std::optional<PublishedPort> parse_published_port(std::string_view text);

struct Grant {
  enum class Access { read, full };
  std::string host;  ///< For a wildcard: what a name must end in, from the dot.
  bool is_wildcard = false;
  std::uint16_t port = 0;  ///< 0 stands for 80 and 443.
  Access access = Access::read;
  bool is_public_only = false;  ///< As for each wildcard: it reaches no private address.
};

/// Empty if it is not a pattern. "registries" gives many.
std::vector<Grant> parse_grants(std::string_view pattern, Grant::Access access);
std::vector<Grant> grants_of(const Policy& policy);
/// The widest of those that match, or null.
const Grant* find_grant(const std::vector<Grant>& grants, const Destination& destination);

/// Each port at which some grant reaches that host.
std::vector<std::uint16_t> granted_ports(const std::vector<Grant>& grants, const std::string& host);

/// A `--secret`, without its value.
struct Secret {
  std::string name;
  std::string host;
  std::uint16_t port = 0;  ///< 0 stands for 80 and 443.

  /// What commands have in place of the value. No name has a '-', so none holds another's.
  std::string placeholder() const { return "cordon-secret-" + name + "-placeholder"; }
  bool is_for(const Destination& destination) const;
};

/// "NAME@HOST[:PORT]"
std::optional<Secret> parse_secret(std::string_view text);
std::vector<Secret> secrets_of(const Policy& policy);

/// Whether it is an address in a range such as "10.0.0.0/8".
bool is_in_network(const std::string& host, std::string_view range);
/// False for a loopback, link-local, private, shared or multicast address, also inside an IPv6 one,
/// and for the host's `own`.
bool is_public_address(const std::string& address, const std::vector<std::string>& own);
bool is_loopback(const std::string& host);
/// Whether a program that takes no proxy would stay on its own machine.
bool is_local(const std::string& host);

/// Whether commands can reach anything beyond their sandbox.
bool has_network(const Policy& policy);
Policy without_network(Policy policy);
/// For a sandbox of Cordon's own: no network, and none of the operator's variables or mounts.
Policy closed(Policy policy);

}  // namespace cordon::policy
