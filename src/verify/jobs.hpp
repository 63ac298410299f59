// What the cells of a verification and the trees of a review have in common.
#pragma once

#include "verify/profile_run.hpp"

namespace cordon::verification {

/// Gives its commands the lists of changed files, and its policy the commit to trust.
void tell_of_changes(Job& job, const std::optional<Changes>& changes,
                     std::vector<std::string>& warnings);

/// Throws project::NotRun or a Refusal.
void refuse_unless_it_can_run(const Policy& policy, const project::Cell& cell);

/// Runs that write to the host's tree, or listen at its ports, would get in each other's way.
bool must_take_turns(const Policy& policy);

/// `wanted` is the operator's number, or 0.
std::size_t jobs_at_once(const Policy& policy, const std::vector<project::Cell>& cells,
                         std::size_t wanted);

/// Calls `work` with each index below `count`, on this thread and on `jobs` - 1 others.
void side_by_side(std::size_t count, std::size_t jobs,
                  const std::function<void(std::size_t)>& work);

}  // namespace cordon::verification
