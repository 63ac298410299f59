// Whether a sandbox's volumes can be overlays on a copy that runs share. Pure.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

/// Who must own that copy's files on the host, or nothing if this sandbox needs a copy of its own.
std::optional<User> owner_of_shared_copy(const Plan& plan, const HostFacts& host,
                                         const EngineFacts& engine);

}  // namespace cordon::policy
