// The trees of a review: the base, the change, and each one's tests on the other's code.
#pragma once

#include <deque>

#include "cordon/review.hpp"
#include "verify/profile_run.hpp"
#include "verify/tree.hpp"

namespace cordon::verification {

/// Two of its trees are the same object if they would have the same files.
class ReviewTrees {
 public:
  /// Throws project::NotRun or a Refusal.
  ReviewTrees(const Policy& operators, const ReviewOptions& options,
              std::vector<std::string>& warnings, const std::stop_token& stop);

  /// The base's profile, for the files of that tree.
  Job job_for(const Tree& tree) const;
  /// If the change's runners name a changed file as a suite, it is a test file after all.
  void mix_again_for(const Cases& of_change);
  const environment::Plan& base_plan() const { return job_.plan; }

  std::string base_commit;  ///< Empty if the base is the workspace, and differs from HEAD.
  Changes changes;
  bool changes_packages = false;
  bool adds_or_removes_code = false;
  const Tree* base = nullptr;
  const Tree* change = nullptr;
  const Tree* new_tests_on_base = nullptr;
  const Tree* old_tests_on_change = nullptr;
  /// For where the change's code does not build with the base's runner files.
  const Tree* only_old_tests_on_change = nullptr;

 private:
  void read_plan(const Policy& policy, const ReviewOptions& options,
                 std::vector<std::string>& warnings);
  void mix();
  const Tree* mixed(const Tree* code, const Tree* tests, const std::vector<std::string>& paths);

  std::stop_token stop_;
  std::string config_ref_;  ///< Empty if the workspace has the config.
  std::set<std::string> more_tests_;
  std::deque<Tree> trees_;
  Job job_;
};

}  // namespace cordon::verification
