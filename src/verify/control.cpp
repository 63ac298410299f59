#include "verify/control.hpp"

#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "changes/host_state.hpp"
#include "changes/install.hpp"
#include "git/checkout.hpp"
#include "project/load.hpp"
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

Verdict verdict_on(const std::string& commit, Job job, const VerifyOptions& given,
                   const std::stop_token& stop) {
  Verdict verdict;
  try {
    const git::Repository repository = project::require_repository(job.policy, "--control");
    const host::TemporaryPath folder;
    std::filesystem::create_directories(folder.get());
    git::check_out(repository, commit, folder.get(), stop);
    job.policy.publish.clear();
    job.provisions = nullptr;
    VerifyOptions options{.overall_timeout = given.overall_timeout,
                          .dependencies = given.dependencies};
    options.dependencies.refresh = false;
    const auto there = folder.get() / job.policy.workspace.lexically_relative(repository.work_tree);
    add_shown_files(job.policy, there, stop);
    run_profile_in(there, job, options, verdict, stop);
  } catch (const std::exception& error) {
    conclude_not_run(verdict, error);
  }
  return verdict;
}

}  // namespace

Verdict::Control run_control(const Job& job, const VerifyOptions& options,
                             const std::string& commit, const std::stop_token& stop) {
  const std::string base = cat("the merge base (", commit.substr(0, 12), ")");
  log::progress("running the profile on " + base);
  const Verdict verdict = verdict_on(commit, job, options, stop);
  log::progress("");
  switch (verdict.status) {
    case Verdict::Status::pass:
      return {verdict.status, base + " passes, so the change brought this failure"};
    case Verdict::Status::fail: return {verdict.status, cat(base, " fails too: ", verdict.detail)};
    case Verdict::Status::not_run: break;
  }
  return {verdict.status,
          cat(base, " could not be run (", to_string(verdict.basis.value_or(Basis::config_error)),
              "): ", verdict.detail)};
}

}  // namespace cordon::verification
