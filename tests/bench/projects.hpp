#pragma once

#include "bench/yard.hpp"

namespace cordon::bench {

/// Verifications of made-up projects against the same commands on the host. They have the sizes of
/// classnames, marked-highlight, cJSON and dotenv, and their commands take about as long.
void measure_projects(const Yard& yard);

}  // namespace cordon::bench
