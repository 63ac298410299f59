// What it costs to make the plan of a large repository.
#pragma once

#include "bench/yard.hpp"

namespace cordon::bench {

void measure_resolve(const Yard& yard);

}  // namespace cordon::bench
