// What a run on an earlier commit, or an earlier pass, says of a failure.

#include "base/host/log.hpp"
#include "base/text/strings.hpp"

#include "environment/facts.hpp"

#include "git/command.hpp"
#include "project/load.hpp"
#include "store/store.hpp"
#include "verify/changes.hpp"
#include "verify/profile_run.hpp"
#include "verify/review/comparison.hpp"
#include "verify/tree.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

namespace cordon::verification {
namespace {

using Status = Verdict::Status;

/// The record names a commit, since another repository may later be checked out at the same path.
void note_pass(const environment::Plan& plan, const Evidence& evidence, const std::string& commit,
               const std::stop_token& stop) {
  if (evidence.key.empty() || store::find(evidence.key)) return;
  succeeds([&] {
    const auto repository = git::open_enclosing(plan.own_checkout());
    store::put(evidence.key, repository ? git::tip_of(*repository, commit, stop) : "",
               plan.policy.snapshot_limit);
  });
}

bool has_passed(const environment::Plan& plan, const Evidence& evidence,
                const std::stop_token& stop) {
  const auto record = store::find(evidence.key);
  if (!record) return false;
  const auto repository = git::open_enclosing(plan.own_checkout());
  const std::string& commit = record->description;
  if (commit.empty() ||
      (repository && !git::tip_of(*repository, commit + "^{commit}", stop).empty()))
    return true;
  store::remove(evidence.key);
  return false;
}

struct Earlier {
  std::string commit;
  std::string name;  ///< Without a commit: why there is none.
};

Earlier choose_control(const environment::Plan& plan, const VerifyOptions& options,
                       const Verdict& verdict, const std::stop_token& stop) {
  if (!options.control &&
      any_of(plan.policy.mounts, [](const Mount& mount) { return mount.writable; }))
    return {"", "none was run, since it could write to a mount; --base GITREF --control runs it"};
  if (verdict.changes) return {verdict.changes->merge_base, "the merge base"};
  const auto repository = git::open_enclosing(plan.policy.workspace);
  const std::string head = repository ? git::tip_of(*repository, "HEAD", stop) : "";
  if (!head.empty() && (!options.changes_of.empty() || has_changes(plan.policy, stop)))
    return {head, "HEAD"};
  const std::string parent = head.empty() ? "" : git::tip_of(*repository, head + "^", stop);
  if (!parent.empty()) return {parent, "HEAD's parent"};
  return {
      "",
      "there is no earlier commit to compare with, so the cause may be the sandbox or the code"};
}

Evidence run_on(const std::string& commit, Job job, const VerifyOptions& given, Verdict& verdict,
                const std::stop_token& stop) {
  try {
    Policy& policy = job.plan.policy;
    const Tree tree(policy, commit, stop);
    policy.publish.clear();
    job.plan.dependencies.refresh = false;
    job.plan = environment::plan_in(tree.workspace(), job.plan);
    job.provisions = nullptr;
    job.is_compared = true;
    Evidence evidence = run_profile(job, {.overall_timeout = given.overall_timeout}, verdict, stop);
    if (verdict.status == Status::pass) note_pass(job.plan, evidence, commit, stop);
    return evidence;
  } catch (const std::exception& error) {
    conclude_not_run(verdict, error);
    return {};
  }
}

/// Runs the change again if it fails what the control does not, and names what then still differs.
Verdict::Control compare_with(const Evidence& then, const Evidence& now, Job tested,
                              const VerifyOptions& given, const std::stop_token& stop) {
  Sides sides{.base = {&then.cases}, .change = {&now.cases}};
  Evidence again;
  if (compare(sides).has_failures()) {
    log::progress("running the change again");
    Verdict unused;
    tested.is_compared = true;
    again = run_profile(tested, {.overall_timeout = given.overall_timeout}, unused, stop);
    if (again.is_whole) sides.change.push_back(&again.cases);
  }
  Verdict::Control control;
  for (const ReviewedTest& test : compare(sides).tests) {
    auto& list = test.finding == Finding::flaky ? control.flaky : control.broken;
    if ((test.finding == Finding::flaky || is_a_failure(test)) && list.size() < most_failures)
      list.push_back(full_name(test.result.test));
  }
  return control;
}

}  // namespace

void weigh(const Job& job, const Job& tested, const VerifyOptions& options,
           const Evidence& evidence, Verdict& verdict, const std::stop_token& stop) {
  if (verdict.status == Status::pass) return note_pass(job.plan, evidence, "HEAD", stop);
  const auto make_it_a_fail = [&] {
    verdict.status = Status::fail;
    verdict.basis.reset();
    verdict.detail = evidence.detail_of_fail;
  };
  const bool is_in_doubt = !evidence.detail_of_fail.empty();
  if (is_in_doubt && has_passed(job.plan, evidence, stop)) make_it_a_fail();
  if (verdict.status == Status::fail ? !options.control : !is_in_doubt) return;

  const Earlier earlier = choose_control(job.plan, options, verdict, stop);
  if (earlier.commit.empty()) {
    verdict.control = {Status::not_run, earlier.name};
    return;
  }
  const std::string name = cat(earlier.name, " (", earlier.commit.substr(0, 12), ")");
  log::progress("running the profile on " + name);
  Verdict control;
  const Evidence then = run_on(earlier.commit, job, options, control, stop);
  const bool had_the_same = std::includes(then.lacks.begin(), then.lacks.end(),
                                          evidence.lacks.begin(), evidence.lacks.end());
  // After a plain pass, only a doubt is to be settled.
  const bool compares =
      then.is_whole && evidence.is_whole && (options.control || control.status != Status::pass);
  Verdict::Control& told = verdict.control.emplace(
      compares ? compare_with(then, evidence, tested, options, stop) : Verdict::Control());
  log::progress("");
  if (stop.stop_requested() && verdict.status == Status::not_run) throw Interrupted();
  const auto listed = [](const std::vector<std::string>& names) {
    return ecosystems::some_of(mapped(names, quote));
  };
  const auto tell = [&](Status status, std::string detail) {
    told.status = status;
    told.detail = std::move(detail);
  };
  const bool is_to_blame = had_the_same || verdict.status == Status::fail;
  if (control.status == Status::pass && !is_to_blame) {
    tell(Status::pass, name + " passes, but did not lack the same");
  } else if (control.status == Status::pass && told.broken.empty() && !told.flaky.empty()) {
    tell(Status::pass,
         cat(name, " passes, and so did the change on a second try. Flaky: ", listed(told.flaky)));
  } else if (control.status == Status::pass) {
    tell(Status::pass, name + " passes, so the change brought this failure");
    if (verdict.status == Status::not_run) make_it_a_fail();
  } else if (!told.broken.empty() && is_to_blame) {
    tell(Status::fail, cat(name, " fails too, but only the change fails ", listed(told.broken)));
    if (verdict.status == Status::not_run) make_it_a_fail();
  } else if (control.status == Status::fail || !then.detail_of_fail.empty()) {
    // The verdict has the same output already.
    const std::string said = control.status == Status::fail
                                 ? control.detail
                                 : then.detail_of_fail.substr(0, then.detail_of_fail.find(". "));
    tell(Status::fail, cat(name, " fails too: ", said,
                           verdict.changes ? "" : " (--base GITREF compares with another commit)"));
  } else {
    tell(Status::not_run,
         cat(name, " could not be run (", to_string(control.basis.value_or(Basis::config_error)),
             "): ", control.detail));
  }
}

}  // namespace cordon::verification
