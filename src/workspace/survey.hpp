#pragma once

#include <stop_token>

#include "policy/facts.hpp"
#include "workspace/own_files.hpp"
#include "workspace/sources.hpp"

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

/// Lists every folder of a workspace that will be bound, to find its repositories, their config
/// files and the paths to hide.
policy::TreeFacts survey_tree(const Policy& policy, const Sources& sources, const OwnFiles& own,
                              const std::stop_token& stop);

}  // namespace cordon::workspace
