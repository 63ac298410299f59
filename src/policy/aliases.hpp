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

/// An engine cannot be told a path that is not UTF-8 or that holds a control character, and a
/// repository chooses the names of what must be covered. So such a path is given as a link to it.
/// Adds those links to the plan, in a bound folder of the cache. Call once all mounts are planned.
void link_odd_names(Plan& plan, const HostFacts& host, const EngineFacts& engine);

/// How the engine is told a bind's source, and the target of any mount.
std::string spelled_source(const Plan& plan, const std::string& source);
std::string spelled_target(const Plan& plan, const std::string& target);

}  // namespace cordon::policy
