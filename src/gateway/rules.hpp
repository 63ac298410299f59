// What one sandbox's gateway allows, and what it says of the rest. Pure.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "policy/additions.hpp"

namespace cordon::gateway {

/// The gateway will not do that. The text is for the command and the operator alike.
class Denied : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Origin {
  policy::Destination destination;
  bool uses_tls = false;

  bool operator==(const Origin&) const = default;
  std::uint16_t usual_port() const { return uses_tls ? 443 : 80; }
};

struct Rules {
  std::vector<policy::Grant> grants;
  std::vector<policy::Credential> credentials;
  bool is_for_fetch = false;
  std::vector<std::string> services;

  /// Whether it means the sandbox itself, as it would without any grant. Only a grant of the
  /// loopback by name leads such a destination out.
  bool is_inside(const policy::Destination& destination) const;

  /// `needs` is the access that would allow it, if one would.
  std::string refusal(const policy::Destination& asked, const std::string& why,
                      std::optional<policy::Grant::Access> needs) const;
};

inline constexpr const char* not_granted = "the sandbox may not reach it";

}  // namespace cordon::gateway
