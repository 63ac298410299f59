// Waiting for the pool of a test's own state folder.
#pragma once

#include "cordon/pool.hpp"
#include "support/fixture.hpp"

namespace cordon::test {

/// Throws unless there is exactly one.
PoolStatus the_pool();
pid_t pools_process();
/// Until each pool has replaced all that was taken.
void await_full_pools();
/// Of a result or a verdict.
bool is_pooled(const document::Value& said);
/// Repeats `run` until the pool has caught up with a change, and returns the one that it served.
document::Value once_pooled(const std::function<document::Value()>& run);
/// False unless all their containers were seen to go.
bool stop_pools();

}  // namespace cordon::test
