#pragma once

#include "bench/yard.hpp"

namespace cordon::bench {

/// Verifications of made-up projects against the same commands on the host. They have the sizes of
/// classnames, marked-highlight, cJSON and dotenv. The commands take about as
/// long too, but half as long as dotenv's.
void measure_projects(const Yard& yard);
/// A profile that does nothing, in projects with many packages or files.
void measure_floor(const Yard& yard);

}  // namespace cordon::bench
