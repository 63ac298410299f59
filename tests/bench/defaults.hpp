#pragma once

#include "bench/yard.hpp"

namespace cordon::bench {

/// What it costs to hide secrets, to read the runners' words, and to save a copy's changes.
void measure_defaults(const Yard& yard);

}  // namespace cordon::bench
