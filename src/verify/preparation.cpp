#include "verify/preparation.hpp"

#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "environment/fetch/fetch.hpp"
#include "environment/resolve.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "verify/changes.hpp"

namespace cordon::verification {
namespace {

namespace fs = std::filesystem;
using project::NotRun;

void prepare_artifacts_folder(const fs::path& folder, const fs::path& workspace) {
  std::error_code error;
  fs::create_directories(folder, error);
  const auto real = host::real_path(folder / ".");
  // There, a profile could name any of the repository's files as its artifact and replace it.
  const bool holds_workspace = real && is_within(workspace.native(), real->native());
  if (real && !holds_workspace) return;
  throw Refusal(
      Code::invalid_request,
      cat("artifacts: ", quote(folder.native()),
          holds_workspace ? " holds the workspace" : " cannot be made: " + error.message()),
      "name a folder of their own");
}

void validate(const VerifyOptions& options) {
  const auto require = [](bool holds, const char* message, const char* remedy) {
    if (!holds) throw Refusal(Code::invalid_request, message, remedy);
  };

  require(options.overall_timeout.count() > 0, "overall-timeout: must be longer than zero",
          "correct that option");
  require(!options.control || !options.base.empty(), "control: there is no base to compare with",
          "add --base GITREF");
  require(!options.automatic || (options.config.file.empty() && options.config.git_ref.empty()),
          "auto: it reads no config", "leave out --auto, or --config and --config-from");
}

}  // namespace

Job load_job(const Policy& operators, const VerifyOptions& options, Verdict& verdict,
             const std::stop_token& stop) {
  Policy policy = project::sandboxed_policy(operators, Mode::scratch);
  verdict.mode = policy.mode;
  verdict.network = policy.network;
  validate(options);
  for (const std::string& ref : {options.config.git_ref, options.base}) {
    if (!ref.empty()) policy.trusted_refs.push_back(ref);
  }
  Job job{environment::plan_project(
      policy, options.dependencies,
      options.automatic ? std::nullopt : project::load_config(policy, options.config, stop))};
  append(verdict.warnings, job.plan.warnings);
  if (!job.plan.is_drafted) return job;
  if (job.plan.config.profiles.empty()) {
    const Reason reason = environment::no_project_in(policy.workspace).reason();
    throw NotRun(Basis::no_config, cat(reason.message, "; ", reason.remedy));
  }
  for (const char* name : workspace::config_names) {
    if (job.plan.files().has(name)) verdict.warnings.push_back(cat("--auto does not read ", name));
  }
  if (!options.automatic)
    verdict.warnings.emplace_back(
        "there is no .cordon.yml, so the commands are those that 'cordon init' would write");
  return job;
}

void prepare_job(Job& job, const VerifyOptions& options, const ChangedTree* changed,
                 Verdict& verdict, const std::stop_token& stop) {
  Policy& policy = job.plan.policy;
  if (!options.base.empty()) verdict.changes = find_changes(policy, options.base, stop);
  if (changed != nullptr && verdict.changes) changed->add_to(*verdict.changes);
  if (verdict.changes) {
    policy.trusted_refs.push_back(verdict.changes->merge_base);
    job.plan.known_files = std::make_shared<const project::Files>(project::Files::of(policy));
  }
  ChangeLists lists = change_lists(verdict.changes.value_or(Changes()));
  refuse_readers_of(lists.too_long, policy, job.plan.config);
  for (const auto& [name, value] : lists.env) policy.env[name] = value;
  job.files = std::move(lists.files);
  policy.env["CORDON_VERIFICATION"] = "1";
  if (!options.job.empty()) policy.labels["cordon.job"] = options.job;
  if (!options.artifacts.empty()) prepare_artifacts_folder(options.artifacts, policy.workspace);
}

}  // namespace cordon::verification
