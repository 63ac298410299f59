// The plan against what the supervisor measured. Pure.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

/// Throws a Refusal if confinement is missing or a mount is not the one meant. Reports the lesser
/// protections that are not in force; with require_full those refuse too.
void assess(const Plan& plan, const HostFacts& host, const EngineFacts& engine,
            const protocol::Attestation& found, SandboxReport& report);

bool is_unmeasured(const std::string& unenforced, const SandboxReport& report);
/// How to get one of them into force.
std::string fix_for(const std::string& unenforced, const SandboxReport& report);

/// One line that says what is not in force, and the fixes.
std::string partial_warning(const SandboxReport& report);

}  // namespace cordon::policy
