// Runs the trees of a review until what differs has been seen twice.
#include "protocol/codec.hpp"
#include "verify/changes.hpp"
#include "verify/jobs.hpp"
#include "verify/names/runners.hpp"
#include "verify/review/comparison.hpp"
#include "verify/review/report.hpp"
#include "verify/review/trees.hpp"
#include "verify/verdict.hpp"

namespace cordon::verification {
namespace {

using Side = Review::Run::Tree;

/// What is kept of one run.
struct Trial {
  Review::Run run;
  Evidence evidence;
  std::optional<Basis> basis;
  std::string detail;
};

/// The last runs of a base. They hold for as long as a change's sandbox is what it was then.
struct Remembered {
  std::string setting;
  std::vector<Trial> trials;
};

class Reviewer {
 public:
  Reviewer(const Policy& policy, const ReviewOptions& options, Review& review,
           const std::stop_token& stop)
      : options_(options),
        review_(review),
        stop_(stop),
        trees_(policy, options, review.warnings, stop) {}

  void run() {
    review_.base = trees_.base_commit;
    review_.cell = trees_.base_plan().cell.value().name;
    review_.runner_files = trees_.changes.runner_files;
    if (paths_of(trees_.changes).empty()) warn("nothing differs from the base");
    run_first();
    for (auto again = to_run_again(); !again.empty(); again = to_run_again()) run_each(again);
    if (!all_of(trials_[trees_.base], [](const Trial& one) { return one.run.is_remembered; }))
      remember();
    conclude();
  }

 private:
  void warn(const std::string& warning) {
    if (!has_item(review_.warnings, warning)) review_.warnings.push_back(warning);
  }

  Side side_of(const Tree* tree) const {
    return tree == trees_.base                ? Side::base
           : tree == trees_.change            ? Side::change
           : tree == trees_.new_tests_on_base ? Side::new_tests_on_base
                                              : Side::old_tests_on_change;
  }

  /// A new test often hangs without its fix, which must not hold the review up for the whole
  /// timeout.
  std::chrono::milliseconds time_for(Side side) {
    const std::lock_guard lock(mutex_);
    std::chrono::milliseconds usual{};
    for (const Review::Run& run : review_.runs) {
      if (run.tree <= Side::change) usual = std::max(usual, run.duration);
    }
    if (side != Side::new_tests_on_base || usual.count() == 0) return options_.overall_timeout;
    return std::min<std::chrono::milliseconds>(options_.overall_timeout,
                                               3 * usual + std::chrono::minutes(1));
  }

  /// If one test proves the change, only that need be seen to fail again.
  Job job_for(const Tree* tree) {
    Job job = trees_.job_for(*tree);
    const std::lock_guard lock(mutex_);
    if (side_of(tree) == Side::new_tests_on_base && !choosing_the_proof_.empty()) {
      project::Command& last = job.plan.cell.value().profile.commands.back();
      succeeds([&] { last = with_arguments(last, choosing_the_proof_); });
    }
    return job;
  }

  void run_one(const Tree* tree) {
    Trial trial{.run = {side_of(tree)}};
    if (options_.on_start) options_.on_start(trial.run.tree);
    const auto began = os::Clock::now();
    Verdict verdict;
    try {
      if (stop_.stop_requested() || is_given_up_) throw Interrupted();
      trial.evidence =
          run_profile(job_for(tree), {.overall_timeout = time_for(trial.run.tree)}, verdict, stop_);
    } catch (const std::exception& error) {
      conclude_not_run(verdict, error);
    }
    const Tests tests = verdict.tests.value_or(Tests());
    const bool has_failed = trial.evidence.is_whole && !trial.evidence.cases.problems.empty();
    trial.run = {trial.run.tree, has_failed ? Verdict::Status::fail : verdict.status, tests.passed,
                 tests.failed,
                 std::chrono::duration_cast<std::chrono::milliseconds>(os::Clock::now() - began)};
    trial.basis = verdict.basis;
    trial.detail = verdict.status == Verdict::Status::not_run ? verdict.detail : "";
    const std::lock_guard lock(mutex_);
    if (is_given_up_) return;
    if (options_.on_run) options_.on_run(trial.run);
    review_.runs.push_back(trial.run);
    if (tree == trees_.change) {
      is_given_up_ = !trial.evidence.is_whole;
      review_.tools = verdict.tools;
      review_.reason = verdict.reason;
      for (const std::string& warning : verdict.warnings) warn(warning);
      append(failures_, tests.failures);
    }
    if (trial.run.tree == Side::new_tests_on_base && trial.evidence.cases.problems.size() == 1 &&
        tests.failures.size() == 1)
      choosing_the_proof_ = tests.failures[0].arguments;
    trials_[tree].push_back(std::move(trial));
  }

  /// Throws unless the change and the base could be tested.
  void run_each(const std::vector<const Tree*>& wanted) {
    std::vector<const Tree*> trees;
    for (const Tree* tree : wanted) {
      if (!has_item(trees, tree)) trees.push_back(tree);
    }
    const environment::Plan& plan = trees_.base_plan();
    const bool shares_a_folder =
        any_of(plan.policy.mounts, [](const Mount& one) { return one.writable; });
    side_by_side(
        trees.size(),
        shares_a_folder ? 1 : jobs_at_once(plan.policy, {plan.cell.value()}, options_.jobs),
        [&](std::size_t index) { run_one(trees[index]); });
    if (stop_.stop_requested()) throw Interrupted();
    require_whole(trees_.change, "");
    require_whole(trees_.base, "the base could not be tested: ");
  }

  void require_whole(const Tree* tree, const char* start) {
    for (const Trial& trial : trials_[tree]) {
      if (!trial.evidence.is_whole)
        throw project::NotRun(trial.basis.value_or(Basis::config_error), start + trial.detail,
                              review_.reason);
      if (trial.evidence.cases.is_cut_short)
        throw project::NotRun(
            Basis::config_error,
            "there are too many tests to compare; review a profile with fewer than a million");
    }
  }

  /// The base's build files may not know a new source file, nor its manifest a new package. Any
  /// other failure may be of the very check that the change took out.
  bool does_not_build(const Trial& old) const {
    const Cases& cases = old.evidence.cases;
    const auto is_for_want_of_it = [&](const auto& problem) {
      return cases[problem.first].is_whole_suite()
                 ? trees_.changes_packages
                 : trees_.adds_or_removes_code &&
                       contains_any(problem.second.message,
                                    {"undefined reference", "undefined symbol",
                                     "No rule to make target", "Cannot find source file"});
    };
    return !old.evidence.is_whole || any_of(cases.problems, is_for_want_of_it) ||
           (old.basis == Basis::compile_failed &&
            (trees_.adds_or_removes_code || trees_.changes_packages));
  }

  void run_first() {
    const auto record = key_.empty() ? std::nullopt : store::find(key_);
    std::vector<const Tree*> first{trees_.change};
    if (!record) first.push_back(trees_.base);
    for (const Tree* tree : {trees_.old_tests_on_change, trees_.new_tests_on_base}) {
      if (tree != trees_.base) first.push_back(tree);
    }
    run_each(first);
    if (record) recall(protocol::decode<Remembered>(record->description));
    if (trials_[trees_.base].empty()) run_each({trees_.base});
    trees_.mix_again_for(trials_[trees_.change].at(0).evidence.cases);
    old_tests_ = trees_.old_tests_on_change;
    std::vector<const Tree*> unrun{old_tests_, trees_.new_tests_on_base};
    std::erase_if(unrun, [this](const Tree* tree) { return !trials_[tree].empty(); });
    run_each(unrun);
    if (does_not_build(trials_[old_tests_].at(0))) old_tests_ = trees_.only_old_tests_on_change;
    if (trials_[old_tests_].empty()) run_each({old_tests_});
    require_whole(old_tests_, "the base's tests could not be run on the change: ");
    if (const Trial& trial = trials_[trees_.new_tests_on_base].at(0); !trial.evidence.is_whole)
      warn("the change's tests could not be run on the base: " + trial.detail);
  }

  std::string key_of_base() const {
    if (trees_.base_commit.empty()) return "";
    const environment::Plan& plan = trees_.base_plan();
    return store::key_of(
        "reviewed", cat(trees_.base_commit, plan.own_checkout(), '\0', plan.profile().identity(),
                        options_.overall_timeout.count()));
  }

  void recall(Remembered known) {
    if (known.setting.empty() || known.setting != trials_[trees_.change].at(0).evidence.key) return;
    for (Trial& trial : known.trials) trial.run.is_remembered = true;
    if (options_.on_run) options_.on_run(known.trials.at(0).run);
    review_.runs.insert(review_.runs.begin(), known.trials.at(0).run);
    trials_[trees_.base] = std::move(known.trials);
  }

  void remember() {
    if (key_.empty()) return;
    // Their names have been compared, and storing takes room of its own.
    for (auto& [tree, trials] : trials_) {
      for (Trial& trial : trials) {
        if (tree != trees_.base) std::exchange(trial.evidence.cases, {});
      }
    }
    Remembered kept{trials_[trees_.change].at(0).evidence.key, std::move(trials_[trees_.base])};
    succeeds([&] {
      store::put(key_, protocol::encode(kept), trees_.base_plan().policy.snapshot_limit);
    });
    trials_[trees_.base] = std::move(kept.trials);
  }

  std::vector<const Cases*> runs_of(const Tree* tree) {
    std::vector<const Cases*> all;
    for (const Trial& trial : trials_[tree]) {
      if (trial.evidence.is_whole) all.push_back(&trial.evidence.cases);
    }
    return all;
  }

  std::vector<const Tree*> to_run_again() {
    found_ =
        compare({runs_of(trees_.base), runs_of(trees_.change), runs_of(trees_.new_tests_on_base),
                 runs_of(old_tests_), trees_.changes.deleted_tests, trees_.changes_packages});
    const bool blames = found_.has_failures() || found_.count(Finding::dropped) > 0;
    const bool is_rewritten = found_.count(Finding::rewritten) > 0;
    // What is remembered may have passed only on another day.
    if (std::vector<Trial>& base = trials_[trees_.base]; blames && base.back().run.is_remembered)
      base.resize(1);
    std::vector<const Tree*> wanted;
    const auto want = [&](const Tree* tree, bool is_in_question) {
      if (is_in_question && trials_[tree].size() < 2) wanted.push_back(tree);
    };
    want(trees_.change, blames || is_rewritten || found_.has_unsteady_names);
    want(trees_.base, blames || !trials_[trees_.base].at(0).evidence.cases.problems.empty());
    want(old_tests_, is_rewritten);
    want(trees_.new_tests_on_base, found_.proofs + found_.count(Finding::extended) > 0);
    return wanted;
  }

  /// The one rule for doubt: the base must have lacked the same.
  bool is_excused(const Trial& now, const Trial& then) const {
    if (!now.basis || now.basis == Basis::no_tests) return false;
    const auto& lacks = now.evidence.lacks;
    return !std::includes(then.evidence.lacks.begin(), then.evidence.lacks.end(), lacks.begin(),
                          lacks.end()) ||
           (now.evidence.detail_of_fail.empty() && now.basis != then.basis);
  }

  void conclude() {
    review_.tests = std::move(found_.tests);
    review_.counts = found_.counts;
    std::stable_sort(review_.runs.begin(), review_.runs.end(),
                     [](const auto& a, const auto& b) { return a.tree < b.tree; });
    for (ReviewedTest& test : review_.tests) {
      for (const TestFailure& failure : failures_) {
        if (failure.test.name == test.result.test.name &&
            failure.test.suite == test.result.test.suite)
          test.result.arguments = failure.arguments;
      }
    }
    const Trial& now = trials_[trees_.change].at(0);
    const bool needs_a_look = found_.count(Finding::dropped) + found_.count(Finding::rewritten) > 0;
    if (found_.has_failures() ? is_excused(now, trials_[trees_.base].back())
                              : !needs_a_look && now.basis == Basis::no_tests)
      throw project::NotRun(now.basis.value_or(Basis::no_tests), now.detail);
    const bool shows_nothing = all_of(trials_[trees_.change], [](const Trial& one) {
      return one.run.passed == 0 && one.run.status != Verdict::Status::pass;
    });
    const auto has_passed = [](const ReviewedTest& test) { return test.finding == Finding::fixed; };
    if (!found_.has_failures() && !needs_a_look && shows_nothing &&
        none_of(review_.tests, has_passed))
      throw project::NotRun(
          now.basis.value_or(Basis::no_tests),
          cat("no test passes on the base or on the change, so nothing is known about it",
              now.detail.empty() ? "" : ": ", now.detail));
    review_.status = found_.has_failures() ? Review::Status::fail
                     : needs_a_look        ? Review::Status::attention
                                           : Review::Status::pass;
    review_.reason.reset();
    review_.detail = conclusion(found_, now.run.passed);
  }

  const ReviewOptions& options_;
  Review& review_;
  std::stop_token stop_;
  ReviewTrees trees_;
  const Tree* old_tests_ = trees_.old_tests_on_change;
  std::string key_ = key_of_base();
  std::mutex mutex_;  ///< For what the runs write.
  std::atomic<bool> is_given_up_ = false;
  std::map<const Tree*, std::vector<Trial>> trials_;
  std::vector<TestFailure> failures_;            ///< The change's.
  std::vector<std::string> choosing_the_proof_;  ///< Arguments for the last command.
  Comparison found_;
};

}  // namespace
}  // namespace cordon::verification

cordon::Review cordon::review(const Policy& policy, const ReviewOptions& options,
                              const std::stop_token& stop) {
  Review made;
  try {
    if (!options.changes_of.empty() && (!options.ref.empty() || !options.patch.empty()))
      throw Refusal(Code::invalid_request,
                    "in: a sandbox's changes are on top of its own workspace",
                    "leave out the ref and --patch, or --in");
    if (options.overall_timeout.count() <= 0)
      throw Refusal(Code::invalid_request, "overall-timeout: must be longer than zero",
                    "correct that option");
    verification::Reviewer(policy, options, made, stop).run();
  } catch (const std::exception& error) {
    const auto not_run = project::NotRun::from(error);
    made.basis = not_run.basis();
    made.reason = not_run.reason();
    made.detail = not_run.what();
  }
  return made;
}
