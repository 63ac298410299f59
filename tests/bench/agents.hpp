#pragma once

#include "bench/yard.hpp"

namespace cordon::bench {

/// Checkpoints, forks, and a command from Python.
void measure_agents(const Yard& yard);

}  // namespace cordon::bench
