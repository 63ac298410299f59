// Finding and removing an engine's containers and volumes by their run ids.
#pragma once

#include <set>
#include <string>

#include "backend/backend.hpp"

namespace cordon::backend {

/// One for each run. Throws a Refusal if the engine does not answer.
std::vector<Listed> list_in_engine(const policy::EngineFacts& engine, const std::stop_token& stop);

/// True once the engine lists neither the container nor a volume of it. Bounded in time.
bool remove_from_engine(const policy::EngineFacts& engine, const std::string& id);

/// If Podman's client is killed while the runtime creates a container, Podman never learns of the
/// container's first process. It removes the container, and `conmon` waits for that process for
/// ever.
/// The run ids of this user's removed containers that still have a process.
std::set<std::string> stray_starts();

/// Kills that process, if there is one, and `conmon` then exits. False if it outlives that.
bool end_stray_start(const std::string& run_id);

/// A Podman that removes a container in mid-start can leave its runtime's state and cgroups. This
/// deletes those of Cordon's containers.
void delete_lost_states(const policy::EngineFacts& engine, const Policy& policy);

}  // namespace cordon::backend
