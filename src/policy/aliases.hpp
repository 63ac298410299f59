// Where the workspace is inside, and the other paths that lead to it. Pure.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

/// The paths that should lead to the workspace: its own on the host, then the project's.
std::vector<std::string> wanted_aliases(const HostFacts& host);

/// The operator's mounts. One whose target lies below an alias has moved into the workspace,
/// because that is where the link leads.
std::vector<Placed> mounts_with_aliases(const HostFacts& host);

/// Chooses the workspace's place and the links to it, once every mount is planned.
void plan_aliases(Plan& plan, const HostFacts& host, const EngineFacts& engine,
                  const ImageFacts& image);

/// For an alias that the supervisor found not to lead to the workspace.
std::string missing_alias_warning(const std::string& alias);

}  // namespace cordon::policy
