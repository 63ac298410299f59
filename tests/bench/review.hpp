#pragma once

#include "bench/yard.hpp"

namespace cordon::bench {

/// What it costs to name the tests, and to review a change.
void measure_review(const Yard& yard);

}  // namespace cordon::bench
