// What a run on an earlier commit, or an earlier pass, says of a failure.
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "changes/host_state.hpp"
#include "changes/install.hpp"
#include "environment/facts.hpp"
#include "git/checkout.hpp"
#include "git/command.hpp"
#include "project/load.hpp"
#include "store/store.hpp"
#include "verify/changes.hpp"
#include "verify/profile_run.hpp"
#include "workspace/secrets.hpp"

namespace cordon::verification {
namespace {

/// What the operator shows to the tests is in no commit.
void add_shown_files(const Policy& policy, const std::filesystem::path& folder,
                     const std::stop_token& stop) {
  const workspace::Secrets secrets(policy);
  const host::TemporaryPath stored;
  changes::Blobs blobs(stored.get());
  os::Beneath tree(policy.workspace);
  std::vector<changes::Change> files;
  for (const std::string& path : secrets.find_shown(stop)) {
    if (secrets.is_tracked(path)) continue;
    files.emplace_back().path = path;
    files.back().after = changes::state_on_host(tree, path, &blobs);
  }
  changes::Destination(folder, stop).install(files, blobs);
}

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
    const git::Repository repository = project::require_repository(policy, "--control");
    const host::TemporaryPath folder;
    std::filesystem::create_directories(folder.get());
    git::check_out(repository, commit, folder.get(), stop);
    const auto there = folder.get() / policy.workspace.lexically_relative(repository.work_tree);
    add_shown_files(policy, there, stop);
    policy.publish.clear();
    job.plan.dependencies.refresh = false;
    job.plan = environment::plan_in(there, job.plan);
    job.provisions = nullptr;
    Evidence evidence = run_profile(job, {.overall_timeout = given.overall_timeout}, verdict, stop);
    if (verdict.status == Status::pass) note_pass(job.plan, evidence, commit, stop);
    return evidence;
  } catch (const std::exception& error) {
    conclude_not_run(verdict, error);
    return {};
  }
}

}  // namespace

void weigh(const Job& job, const VerifyOptions& options, const Evidence& evidence, Verdict& verdict,
           const std::stop_token& stop) {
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
  log::progress("");
  if (stop.stop_requested() && verdict.status == Status::not_run) throw Interrupted();
  const bool had_the_same = std::includes(then.lacks.begin(), then.lacks.end(),
                                          evidence.lacks.begin(), evidence.lacks.end());
  if (control.status == Status::pass && !had_the_same && verdict.status == Status::not_run) {
    verdict.control = {Status::pass, name + " passes, but did not lack the same"};
  } else if (control.status == Status::pass) {
    verdict.control = {Status::pass, name + " passes, so the change brought this failure"};
    if (verdict.status == Status::not_run) make_it_a_fail();
  } else if (control.status == Status::fail || !then.detail_of_fail.empty()) {
    // The verdict has the same output already.
    const std::string said = control.status == Status::fail
                                 ? control.detail
                                 : then.detail_of_fail.substr(0, then.detail_of_fail.find(". "));
    verdict.control = {Status::fail,
                       cat(name, " fails too: ", said,
                           verdict.changes ? "" : " (--base GITREF compares with another commit)")};
  } else {
    verdict.control = {Status::not_run, cat(name, " could not be run (",
                                            to_string(control.basis.value_or(Basis::config_error)),
                                            "): ", control.detail)};
  }
}

}  // namespace cordon::verification
