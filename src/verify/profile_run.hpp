// One profile in one sandbox: preflight, services, setup, commands, reports and artifacts.
#pragma once

#include "cordon/verify.hpp"
#include "environment/project_sandbox.hpp"

namespace cordon::verification {

class SharedProvisions;

struct Job {
  Policy policy;
  project::Config config;
  project::Profile profile;
  std::filesystem::path checkout;  ///< The user's own, where the workspace is a temporary one.
  SharedProvisions* provisions = nullptr;
  std::string artifacts_folder;  ///< Below that of the options.
  std::string cell;
  std::map<std::string, std::string> files;  ///< For its commands, by their paths inside.
};

/// The sandbox of a verification that did not pass.
struct Kept {
  std::unique_ptr<environment::ProjectSandbox> sandbox;  ///< Null if none is open.
  Environment env;                                       ///< That of the profile's commands.
};

/// Fills in the verdict, whatever goes wrong.
void run_profile(const Job& job, const VerifyOptions& options, Verdict& verdict,
                 const std::stop_token& stop, Kept* kept = nullptr);

/// The same in `folder`, which stands in for the job's workspace and gets what that would be lent.
void run_profile_in(const std::filesystem::path& folder, Job job, VerifyOptions options,
                    Verdict& verdict, const std::stop_token& stop);

void conclude_not_run(Verdict& verdict, const std::exception& error);

}  // namespace cordon::verification
