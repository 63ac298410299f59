// The cells of a verification: choosing them, and running them side by side.
#pragma once

#include "verify/profile_run.hpp"

namespace cordon::verification {

enum class Scope { one_profile, all_profiles };

struct Outcome {
  Verdicts verdicts;
  /// A single profile or cell was asked for. It ran with the callbacks of `each`, and no others.
  bool is_single = false;
};

Outcome verify_cells(const Policy& policy, const VerifyAllOptions& options, Scope scope,
                     const std::stop_token& stop, Kept* kept = nullptr);

}  // namespace cordon::verification
