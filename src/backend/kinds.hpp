// The back ends there are, for backend.cpp to choose from.
#pragma once

#include "backend/backend.hpp"
#include "backend/kubernetes/kubectl.hpp"

namespace cordon::backend {

/// The client of Podman or Docker. Without `known` facts, probe() finds the policy's engine.
std::unique_ptr<Backend> engine_backend(policy::EngineFacts known, const std::stop_token& stop);
/// A pod, through this kubectl.
std::unique_ptr<Backend> cluster_backend(Kubectl kubectl, const std::stop_token& stop);
inline constexpr Abilities cluster_abilities{
    .sees_host_files = false, .keeps_images = false, .starts_ahead = false, .runs_here = false};
/// For danger-full-access: the supervisor as a child of this process.
std::unique_ptr<Backend> host_backend();

}  // namespace cordon::backend
