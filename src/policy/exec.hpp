// What a command in a planned sandbox starts with: its variables, folder and limits. Pure.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

void add_toolchains_to_path(Environment& env, const Policy& policy);

/// The image's variables, with those of the sandbox's user and of the project's tools.
Environment base_environment(const Plan& plan);

/// Checks the request against the plan's policy.
/// `longest` takes the place of the policy's timeout.
protocol::Exec make_exec(const Plan& plan, const Request& request,
                         std::optional<std::chrono::milliseconds> longest = {});

}  // namespace cordon::policy
