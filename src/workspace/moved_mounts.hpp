// Mounts whose target lies below an alias of the workspace, as that of `--toolchain $PWD/.venv`.
#pragma once

#include <stop_token>

#include "policy/facts.hpp"

namespace cordon::workspace {

/// Each as it would be inside the workspace, by its own target. One that cannot be there is absent.
std::map<std::string, policy::Placed> find_mounts_in_workspace(const Policy& policy,
                                                               const policy::HostFacts& host,
                                                               const std::stop_token& stop);

}  // namespace cordon::workspace
