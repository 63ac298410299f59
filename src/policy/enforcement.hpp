// The plan against what the supervisor measured. Pure.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

/// Throws a Refusal if confinement is missing or a mount is not the one meant. Returns the lesser
/// protections that are not in force; with require_full those refuse too.
std::vector<std::string> assess(const Plan& plan, const HostFacts& host, const EngineFacts& engine,
                                const protocol::Attestation& found);

/// How to get one entry of that list into force.
std::string fix_for(const std::string& unenforced, const Policy& policy);

/// One line that says what is not in force, and the fixes.
std::string partial_warning(const std::vector<std::string>& unenforced, const Policy& policy);

}  // namespace cordon::policy
