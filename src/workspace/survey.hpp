#pragma once

#include <stop_token>

#include "policy/facts.hpp"

namespace cordon::workspace {

/// Gathers the host's facts for a resolved policy. Refuses a mount that is missing or dangerous.
policy::HostFacts survey(const Policy& given, const std::stop_token& stop);
/// The mount points below /sys/fs.
std::vector<std::string> kernel_mounts();
/// The folders of /sys that describe this machine's network interfaces.
std::vector<std::string> interface_folders();

/// Mounts whose target lies below an alias of the workspace, as that of `--toolchain $PWD/.venv`.
/// Each as it would be inside the workspace, by its own target. One that cannot be there is absent.
std::map<std::string, policy::Placed> find_mounts_in_workspace(const Policy& policy,
                                                               const policy::HostFacts& host,
                                                               const std::stop_token& stop);

}  // namespace cordon::workspace
