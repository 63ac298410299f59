// Whether a container that was started earlier is what a plan would give now.
#pragma once

#include "policy/plan.hpp"

namespace cordon::backend {

/// As Backend::shape(). Each entry can be shown to the user, and holds no variable's value.
std::vector<std::string> container_shape(policy::Plan plan, const policy::HostFacts& host,
                                         const policy::EngineFacts& engine);

}  // namespace cordon::backend
