// Whether a change is sound, test by test.
#pragma once

#include <map>

#include "cordon/verify.hpp"

namespace cordon {

struct ReviewedTest {
  enum class Finding {
    broken,           ///< It passes only on the base.
    rewritten,        ///< It passes as the change wrote it, and fails as the base had it.
    dropped,          ///< It ran on the base, and is now deleted, skipped or filtered out.
    added,            ///< JSON calls it "new".
    extended,         ///< The base has it too, and fails it as the change wrote it.
    fixed,            ///< It passes only on the change.
    flaky,            ///< It gave both results on one tree.
    already_failing,  ///< It passes on neither.
  };

  Finding finding = Finding::broken;
  /// Its outcome on the change, where one that is gone counts as skipped. The message and the place
  /// are those of the failure that led to the finding. A whole command is named by its text.
  TestFailure result;
  /// For one that is added: it passes, and fails without the change. Unset if that is not known.
  std::optional<bool> proves{};
  bool proves_by_not_building = false;  ///< Without the change, its file does not build or load.
};

struct Review {
  /// `attention`: nothing broke, but a test was dropped or rewritten.
  enum class Status { pass, fail, not_run, attention };

  /// One run of the profile.
  struct Run {
    enum class Tree { base, change, new_tests_on_base, old_tests_on_change };

    Tree tree = Tree::base;
    Verdict::Status status = Verdict::Status::not_run;
    std::size_t passed = 0;  ///< These two count tests.
    std::size_t failed = 0;
    std::chrono::milliseconds duration{};
    bool is_remembered = false;  ///< From an earlier review.
  };

  Status status = Status::not_run;
  std::optional<Basis> basis;  ///< Set for not_run.
  std::optional<Reason> reason;
  std::string detail;               ///< Its conclusion.
  std::string base;                 ///< The commit. Empty for the workspace as it is.
  std::string cell;                 ///< Without a matrix, the profile's name.
  std::vector<ReviewedTest> tests;  ///< In the order of their findings, and up to 10,000 of each.
  std::map<ReviewedTest::Finding, std::size_t> counts;
  std::vector<std::string> runner_files;  ///< The changed files that decide how tests run.
  std::vector<Run> runs;
  std::vector<ToolReport> tools;
  std::vector<std::string> warnings;
};

struct ReviewOptions {
  /// The change, as in VerifyOptions. By default it is the workspace as it is.
  std::string ref{};
  std::filesystem::path patch{};
  std::string changes_of{};
  /// A git ref. By default: what the patch or the sandbox starts from, HEAD under a changed
  /// workspace, or else where the branch left HEAD or the default branch, or else its parent.
  std::string base{};
  std::optional<std::string> profile{};
  ConfigSource config{};  ///< By default: the base's.
  DependencyOptions dependencies{};
  std::chrono::milliseconds overall_timeout = std::chrono::minutes(30);  ///< For each run.
  std::size_t jobs = 0;  ///< How many run at once. 0: as many as the cores and the memory allow.
  /// These two are called on the thread of that run.
  std::function<void(Review::Run::Tree)> on_start{};
  std::function<void(const Review::Run&)> on_run{};
};

Review review(const Policy& policy, const ReviewOptions& options = {},
              const std::stop_token& stop = {});

std::string_view to_string(Review::Status status);
std::string_view to_string(Review::Run::Tree tree);
std::string_view to_string(ReviewedTest::Finding finding);

/// 0, 1, 125 or 2.
int exit_status(const Review& review);
std::string to_json(const Review& review);
/// For a pull request. Text from the repository stays text.
std::string to_markdown(const Review& review);

}  // namespace cordon
