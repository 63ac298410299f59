#pragma once

#include "bench/yard.hpp"

namespace cordon::bench {

/// A run from a pool, and how many a second the engine keeps up with.
void measure_pool(const Yard& yard);

}  // namespace cordon::bench
