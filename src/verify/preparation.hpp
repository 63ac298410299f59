// What the cells of a verification have in common. Each throws what keeps them from a sandbox.
#pragma once

#include "verify/changed_tree.hpp"
#include "verify/profile_run.hpp"

namespace cordon::verification {

/// Checks the options, and reads the config. The job has no profile yet.
Job load_job(const Policy& operators, const VerifyOptions& options, Verdict& verdict,
             const std::stop_token& stop);

/// Adds the variables and the label, and makes the folder for artifacts.
void prepare_job(Job& job, const VerifyOptions& options, const ChangedTree* changed,
                 Verdict& verdict, const std::stop_token& stop);

}  // namespace cordon::verification
