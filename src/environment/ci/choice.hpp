// Which of CI's suites make a draft's profiles. Pure.
#pragma once

#include "environment/ci/suites.hpp"
#include "environment/parts.hpp"

namespace cordon::environment::ci {

/// The components whose tests these calls run.
Parts tested_by(const std::vector<Call>& calls, const std::vector<Found>& all);
/// Whether one of them is that component, or another way to build the same code.
bool has_its_like(const Parts& parts, const Found& one);

struct Choice {
  std::vector<const Suite*> main;  ///< Each tests a component that those before it do not.
  std::vector<const Suite*> further;
  std::vector<project::LeftOut> left_out;
};

/// `tested` are the components that a draft would test without CI.
Choice choose(const std::vector<Suite>& suites, const std::vector<Found>& all, const Parts& tested);
/// The cells, each with its own `tools`, as the fewest profiles whose matrices have just those.
std::vector<project::Profile> with_matrices(std::vector<project::Profile> cells);

}  // namespace cordon::environment::ci
