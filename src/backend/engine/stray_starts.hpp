// If Podman's client is killed while the runtime creates a container, Podman never learns of the
// container's first process. It removes the container, and `conmon` waits for that process for
// ever.
#pragma once

#include <set>
#include <string>

namespace cordon::backend {

/// The run ids of this user's removed containers that still have a process.
std::set<std::string> stray_starts();

/// Kills that process, if there is one, and `conmon` then exits. False if it outlives that.
bool end_stray_start(const std::string& run_id);

}  // namespace cordon::backend
