// One profile in one sandbox: its steps, its reports and its artifacts, and the verdict on them.
#pragma once

#include <future>

#include "cordon/verify.hpp"
#include "environment/open.hpp"
#include "verify/names/cases.hpp"

namespace cordon::verification {

/// The cells with one image and the same tools get one provision, and so share its fetch, or the
/// failure of that.
struct SharedProvisions {
  std::mutex mutex;
  std::map<std::string, std::shared_future<environment::Provided>> by_image;
};

struct Job {
  environment::Plan plan;
  SharedProvisions* provisions = nullptr;
  std::string artifacts_folder;              ///< Below that of the options.
  std::map<std::string, std::string> files;  ///< For its commands, by their paths inside.
  /// Its results are for a comparison: it goes on after a failed command, and lists no `cases`.
  bool is_compared = false;
};

/// What a run tells of its sandbox, besides its verdict.
struct Evidence {
  /// For a failure in doubt, which is not_run so far: what to say if the same plan is known to
  /// pass.
  std::string detail_of_fail;
  std::vector<std::string> lacks;  ///< As in Preflight::lacks().
  std::string key;                 ///< Of the record that this plan, with these lacks, has passed.
  /// Each test, and each step. A step has failed only if no test explains that.
  Cases cases;
  bool is_whole = false;  ///< Its steps went as far as the code let them, so those can be compared.
};

/// The sandbox of a verification that did not pass.
using Kept = std::unique_ptr<environment::Sandbox>;

/// Fills in the verdict, whatever goes wrong.
Evidence run_profile(const Job& job, const VerifyOptions& options, Verdict& verdict,
                     const std::stop_token& stop, Kept* kept = nullptr);

/// After a run: notes a pass, settles a doubt, and answers --control. The control is the same plan
/// on an earlier commit, in a fresh sandbox and with that commit's own dependencies. `job` is for
/// the user's own checkout, and `tested` is what ran.
void weigh(const Job& job, const Job& tested, const VerifyOptions& options,
           const Evidence& evidence, Verdict& verdict, const std::stop_token& stop);

void conclude_not_run(Verdict& verdict, const std::exception& error);

}  // namespace cordon::verification
