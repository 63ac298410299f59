// An engine cannot be told a path that is not UTF-8 or that holds a control character, and a
// repository chooses the names of what must be covered. So such a path is given as a link to it.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

/// Adds those links to the plan, in a bound folder of the cache. Call once all mounts are planned.
void link_odd_names(Plan& plan, const HostFacts& host, const EngineFacts& engine);

/// How the engine is told a bind's source, and the target of any mount.
std::string spelled_source(const Plan& plan, const std::string& source);
std::string spelled_target(const Plan& plan, const std::string& target);

}  // namespace cordon::policy
