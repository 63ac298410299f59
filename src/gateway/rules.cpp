#include "gateway/rules.hpp"

#include "base/text/strings.hpp"

namespace cordon::gateway {

bool Rules::is_inside(const policy::Destination& destination) const {
  if (has_item(services, destination.host)) return true;
  const policy::Grant* grant = policy::find_grant(grants, destination);
  return policy::is_local(destination.host) && (grant == nullptr || grant->is_public_only);
}

std::string Rules::refusal(const policy::Destination& asked, const std::string& why,
                           std::optional<policy::Grant::Access> needs) const {
  const bool needs_all = needs == policy::Grant::Access::full;
  std::string text = cat(asked.text(), " is refused: ", why);
  if (!needs || (needs_all && is_for_fetch)) return text;
  const bool has_usual_port = asked.port == 80 || asked.port == 443;
  return cat(text, "; the operator can grant it with ",
             is_for_fetch ? "--build-host "
             : needs_all  ? "--allow-host "
                          : "--allow-read or --allow-host ",
             has_usual_port ? policy::Destination{asked.host}.text() : asked.text());
}

}  // namespace cordon::gateway
