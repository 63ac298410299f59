// One profile in one sandbox: preflight, setup, commands, reports and artifacts.
#pragma once

#include "cordon/verify.hpp"
#include "environment/provision.hpp"

namespace cordon::verification {

struct Job {
  Policy policy;
  project::Config config;
  project::Profile profile;
  std::filesystem::path checkout;  ///< The user's own, where the workspace is a temporary one.
};

/// Fills in the verdict, whatever goes wrong.
void run_profile(const Job& job, const VerifyOptions& options, Verdict& verdict,
                 const std::stop_token& stop);

void conclude_not_run(Verdict& verdict, const std::exception& error);

}  // namespace cordon::verification
