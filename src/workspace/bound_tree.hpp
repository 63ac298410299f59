#pragma once

#include <stop_token>

#include "policy/facts.hpp"
#include "workspace/own_files.hpp"
#include "workspace/sources.hpp"

namespace cordon::workspace {

/// Lists every folder of a workspace that will be bound, to find its repositories, their config
/// files and the paths to hide.
policy::TreeFacts survey_tree(const Policy& policy, const Sources& sources, const OwnFiles& own,
                              const std::stop_token& stop);

}  // namespace cordon::workspace
