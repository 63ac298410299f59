#pragma once

#include <stop_token>

#include "policy/facts.hpp"

namespace cordon::workspace {

/// The most that an engine of the caller's can grant a container.
std::uint64_t open_files_limit();
std::uint64_t process_limit();

/// Gathers the host's facts for a resolved policy. Refuses a mount that is missing or dangerous.
policy::HostFacts survey(const Policy& given, const std::stop_token& stop);

}  // namespace cordon::workspace
