// Opening a sandbox from another: a fork of one that is open, or one that has closed, resumed.
#pragma once

#include <functional>
#include <memory>

#include "background/messages.hpp"
#include "checkpoints/restore.hpp"
#include "environment/open.hpp"

namespace cordon::background {

// For the caller. They throw a Refusal.

/// Of ID or ID@CHECKPOINT.
Source find_source(const std::string& text);
/// What a fork has unless it asks for less: its source's policy, under today's ceilings.
Policy policy_of(const Source& source, const Policy& operators);
/// Refuses a policy that is wider than the source's.
Job job_from(const Source& source, const Policy& policy, const ConfigSource& config,
             const std::stop_token& stop);

// For the owner.

Policy with_absolute_paths(Policy policy, const sandbox::Session& session);
changes::Origin origin_of(const Job& job, const environment::Sandbox& sandbox);
/// `start` is first called while the container starts.
environment::Resumption resumption_of(const std::function<const checkpoints::Restoration&()>& start,
                                      const std::stop_token& stop);
/// As Sandbox::open(), for a job with a source. Returns what it was given.
std::unique_ptr<checkpoints::Restoration> open_from_source(environment::Sandbox& sandbox, Job& job,
                                                           const std::stop_token& stop);
/// A sandbox that is resumed goes on with its checkpoints. A fork starts without.
void take_over_checkpoints(const Source& source, const changes::Store& store);

}  // namespace cordon::background
