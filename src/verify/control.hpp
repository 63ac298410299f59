#pragma once

#include "verify/profile_run.hpp"

namespace cordon::verification {

/// Runs the job's profile on `commit`, in a fresh sandbox and with that commit's own dependencies.
Verdict::Control run_control(const Job& job, const VerifyOptions& options,
                             const std::string& commit, const std::stop_token& stop);

}  // namespace cordon::verification
