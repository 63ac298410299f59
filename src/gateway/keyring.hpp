// The values of the operator's secrets, which stay in this process.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gateway/mask.hpp"
#include "gateway/rules.hpp"

namespace cordon::gateway {

/// Safe from any thread.
class Keyring {
 public:
  using Variables = std::function<std::optional<std::string>(const char* name)>;

  Keyring() = default;
  /// Takes those whose host is granted. Throws a Refusal if one of them has no value.
  Keyring(const std::vector<policy::Secret>& secrets, const std::vector<policy::Grant>& grants,
          const Variables& variable);

  /// For all that comes from there. Empty if no secret is for it.
  Mask mask_for(const policy::Destination& destination) const;

  /// A header's value, and the names of the secrets in it.
  struct Filled {
    std::string text;
    std::vector<std::string> names;
  };
  /// Replaces the placeholders of the origin's secrets, also inside a Basic credential. Throws
  /// Denied if one would cross the network in the clear.
  Filled fill_in(std::string_view text, const Origin& origin) const;

  /// For a fetch, whose tools have no place for a placeholder: notes how the origin has asked for a
  /// credential, given its WWW-Authenticate.
  void note_challenge(const Origin& origin, std::string_view challenge);
  /// An Authorization of that kind. Empty if it has not asked, or has no secret.
  std::optional<Filled> authorization_for(const Origin& origin) const;

 private:
  struct Held {
    policy::Secret secret;
    std::string value;
  };

  std::vector<Held> held_;
  mutable std::mutex mutex_;
  std::map<std::string, Filled> authorizations_;  ///< By destination.
};

}  // namespace cordon::gateway
