#include "policy/overlays.hpp"

#include "base/text/strings.hpp"

namespace cordon::policy {
namespace {

bool can_mount_overlays(const Plan& plan, const HostFacts& host, const EngineFacts& engine) {
  // No engine has a way to quote these in an overlay's options.
  const bool has_plain_paths =
      cat(host.cache_folder, plan.setup.workspace, engine.volumes_folder).find_first_of(":,\"\\") ==
      std::string::npos;
  const bool can_help_to_rename =
      plan.keep_id && plan.policy.limits.pids >= protocol::fewest_pids_for_guard;
  return host.is_linux && engine.has_overlays && engine.sees_cache && !engine.remote &&
         !engine.through_service && !engine.remaps_users && !engine.is_cluster() &&
         has_plain_paths && (!engine.rootless || can_help_to_rename) &&
         is_one_of(base_name(engine.runtime_for(plan.policy)), {"runc", "crun"});
}

}  // namespace

std::optional<User> owner_of_shared_copy(const Plan& plan, const HostFacts& host,
                                         const EngineFacts& engine) {
  const Additions& additions = plan.additions;
  // The engine would make the way to such a mount as root.
  const bool has_mount_in_volume = any_of(plan.binds, [&](const auto& bind) {
    return is_within(bind.first, inside::packages) ||
           (plan.setup.receive_tree && is_within(bind.first, inside::workspace));
  });
  // A service could not mount another container's overlay.
  const bool lends_volumes =
      any_of(additions.services, [](const ServiceShape& one) { return one.sees_workspace; });
  if (!additions.may_share_copy || plan.setup.volumes().empty() || plan.policy.root ||
      has_mount_in_volume || lends_volumes || !can_mount_overlays(plan, host, engine))
    return std::nullopt;
  const User owner = plan.keep_id ? host.caller : plan.user;
  return owner == host.caller || host.caller.uid == 0 ? std::optional(owner) : std::nullopt;
}

}  // namespace cordon::policy
