// What a build costs: a first fetch from each real registry, and a tool's layer that is ready.
#pragma once

#include "bench/yard.hpp"

namespace cordon::bench {

void measure_fetch(const Yard& yard);
void measure_tool_layer(const Yard& yard);

}  // namespace cordon::bench
