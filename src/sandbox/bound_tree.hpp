#pragma once

#include <stop_token>

#include "policy/facts.hpp"
#include "sandbox/sources.hpp"

namespace cordon::sandbox {

/// Lists every folder of a workspace that will be bound, to find its repositories, their config
/// files and the paths to hide.
policy::TreeFacts survey_tree(const Policy& policy, const Sources& sources,
                              const std::vector<std::string>& own_folders,
                              const std::stop_token& stop);

/// Notes the paths to hide in a mount that stands for a part of the workspace.
void find_hidden(const Policy& policy, policy::Placed& mount, const std::stop_token& stop);

}  // namespace cordon::sandbox
