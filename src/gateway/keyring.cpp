#include "gateway/keyring.hpp"

#include "base/model/refusal.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::gateway {
namespace {

bool is_private(const Origin& origin) {
  return origin.uses_tls || policy::is_loopback(origin.destination.host);
}

}  // namespace

Keyring::Keyring(const std::vector<policy::Secret>& secrets,
                 const std::vector<policy::Grant>& grants, const Variables& variable) {
  for (const policy::Secret& secret : secrets) {
    if (none_of(policy::granted_ports(grants, secret.host), [&](std::uint16_t port) {
          return secret.is_for({secret.host, port});
        }))
      continue;
    const std::string value(trim(variable(secret.name.c_str()).value_or("")));
    if (value.empty() || has_control_character(value) || value.size() > 16U << 10U) {
      throw Refusal(Code::invalid_request,
                    cat("secret: ", secret.name,
                        value.empty() ? " has no value in Cordon's environment"
                                      : " is not one line of at most 16K, as a header must be"),
                    "set and export that variable, or leave the secret out");
    }
    held_.push_back({secret, value});
  }
}

Mask Keyring::mask_for(const policy::Destination& destination) const {
  Mask mask;
  for (const Held& one : held_) {
    if (!one.secret.is_for(destination)) continue;
    mask.add(one.value);
    // The password of USER:PASSWORD. A short one would turn up in any large file.
    const std::string last = one.value.substr(one.value.find(':') + 1);
    if (last.size() >= 8) mask.add(last);
  }
  return mask;
}

Keyring::Filled Keyring::fill_in(std::string_view text, const Origin& origin) const {
  constexpr std::string_view basic = "basic ";
  const auto decoded = lowercase(text.substr(0, basic.size())) == basic
                           ? from_base64(trim(text.substr(basic.size())))
                           : std::nullopt;
  Filled filled{decoded.value_or(std::string(text))};
  for (const Held& one : held_) {
    const std::string placeholder = one.secret.placeholder();
    if (!one.secret.is_for(origin.destination) || !contains(filled.text, placeholder)) continue;
    if (!is_private(origin))
      throw Denied(cat("the secret ", one.secret.name, " goes there only over https"));
    filled.text = replace_all(filled.text, placeholder, one.value);
    filled.names.push_back(one.secret.name);
  }
  if (decoded)
    filled.text = filled.names.empty() ? std::string(text) : "Basic " + to_base64(filled.text);
  return filled;
}

void Keyring::note_challenge(const Origin& origin, std::string_view challenge) {
  const auto found = std::find_if(held_.begin(), held_.end(), [&](const Held& one) {
    return one.secret.is_for(origin.destination);
  });
  if (found == held_.end() || !is_private(origin)) return;
  const std::string& value = found->value;
  const std::string scheme = lowercase(challenge.substr(0, challenge.find(' ')));
  std::string text = scheme == "cargo" ? value : "Bearer " + value;
  // The large git hosts take a token as the password of this user, or of any.
  if (scheme == "basic")
    text = "Basic " + to_base64(contains(value, ":") ? value : "x-access-token:" + value);
  if (contains(value, " ") && !contains(value, ":")) text = value;  // It names its own scheme.
  const std::lock_guard lock(mutex_);
  authorizations_[origin.destination.text()] = {text, {found->secret.name}};
}

std::optional<Keyring::Filled> Keyring::authorization_for(const Origin& origin) const {
  const std::lock_guard lock(mutex_);
  const auto found = authorizations_.find(origin.destination.text());
  if (found == authorizations_.end() || !is_private(origin)) return std::nullopt;
  return found->second;
}

}  // namespace cordon::gateway
