#pragma once

#include "verify/profile_run.hpp"

namespace cordon::verification {

/// After a run: notes a pass, settles a doubt, and answers --control. The control is the same plan
/// on an earlier commit, in a fresh sandbox and with that commit's own dependencies. `job` is for
/// the user's own checkout.
void weigh(const Job& job, const VerifyOptions& options, const Evidence& evidence, Verdict& verdict,
           const std::stop_token& stop);

}  // namespace cordon::verification
