// The background process that holds a pool.
#pragma once

#include "background/owner.hpp"
#include "background/pool/job.hpp"

namespace cordon::pool {

/// Answers the caller once the pool is full. Throws what keeps it from filling.
void serve(background::Caller& caller, const Job& job);

/// What a running pool must have in common with `job`, besides its id, to stand for it.
std::string settings_of(const Job& job);

}  // namespace cordon::pool
