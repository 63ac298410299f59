#include "cordon/verify.hpp"

#include "ecosystems/draft.hpp"
#include "environment/fetch.hpp"
#include "host/files.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"
#include "verify/changed_tree.hpp"
#include "verify/changes.hpp"
#include "verify/control.hpp"
#include "verify/profile_run.hpp"

namespace cordon {
namespace verification {
namespace {

namespace fs = std::filesystem;
using project::NotRun;
using project::Profile;

const Profile& choose_profile(const project::Config& config,
                              const std::optional<std::string>& wanted) {
  const auto& profiles = config.profiles;
  if (!wanted && profiles.size() == 1) return profiles[0];
  std::vector<std::string> known;
  for (const Profile& profile : profiles) {
    if (profile.name == wanted.value_or("default")) return profile;
    known.push_back(quote(profile.name));
  }
  const std::string list =
      known.empty() ? "the config has no profiles" : "the known ones are " + join(known, ", ");
  if (wanted)
    throw NotRun(Basis::unknown_profile, cat("there is no profile ", quote(*wanted), "; ", list));
  if (profiles.empty()) throw NotRun(Basis::no_commands, list);
  throw NotRun(Basis::no_profile_requested, "name a profile; " + list);
}

void check_runnable(const Profile& profile) {
  if (profile.environment != "none") {
    throw NotRun(Basis::environment_not_provisioned,
                 cat("profile ", quote(profile.name), " needs the environment ",
                     quote(profile.environment), ", and Cordon starts no services"));
  }
  if (profile.commands.empty())
    throw NotRun(Basis::no_commands, cat("profile ", quote(profile.name), " has no commands"));
}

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
  environment::validate(options.dependencies);
  require(options.overall_timeout.count() > 0, "overall-timeout: must be longer than zero",
          "correct that option");
  require(!options.control || !options.base.empty(), "control: there is no base to compare with",
          "add --base GITREF");
  require(!options.automatic || (options.config.file.empty() && options.config.git_ref.empty()),
          "auto: it reads no config", "leave out --auto, or --config and --config-from");
}

project::Config drafted_config(const Policy& policy, Verdict& verdict) {
  const auto files = project::Files::of(policy);
  for (const char* name : workspace::config_names) {
    if (files.has(name)) verdict.warnings.push_back(cat("--auto does not read ", name));
  }
  try {
    const ecosystems::Draft draft =
        ecosystems::draft_config(files, environment::host_image_has(policy));
    append(verdict.warnings, draft.notes);
    return project::parse_config(draft.text);
  } catch (const Refusal& unknown) {
    throw NotRun(Basis::no_config, cat(unknown.what(), "; ", unknown.reason().remedy));
  }
}

/// Throws what keeps it from reaching a sandbox.
Job prepare(const Policy& operators, const VerifyOptions& options, const ChangedTree* changed,
            Verdict& verdict, const std::stop_token& stop) {
  Job job{.policy = project::sandboxed_policy(operators, Mode::scratch)};
  Policy& policy = job.policy;
  verdict.mode = policy.mode;
  verdict.network = policy.network;
  validate(options);
  job.config = options.automatic ? drafted_config(policy, verdict)
                                 : project::load_config(policy, options.config, stop);
  job.profile = choose_profile(job.config, options.profile);
  verdict.profile = job.profile.name;
  verdict.not_reached = job.profile.commands;
  check_runnable(job.profile);
  if (!options.base.empty()) verdict.changes = find_changes(policy, options.base, stop);
  if (changed != nullptr && verdict.changes) changed->add_to(*verdict.changes);
  for (const auto& [name, value] : change_variables(verdict.changes.value_or(Changes())))
    policy.env[name] = value;
  policy.env["CORDON_VERIFICATION"] = "1";
  if (!options.job.empty()) policy.labels["cordon.job"] = options.job;
  if (!options.artifacts.empty()) prepare_artifacts_folder(options.artifacts, policy.workspace);
  return job;
}

}  // namespace

Verdict verify_and_keep(const Policy& policy, const VerifyOptions& options,
                        const std::stop_token& stop, Kept* kept) {
  Verdict verdict;
  try {
    std::optional<ChangedTree> changed;
    if (!options.changes_of.empty()) changed.emplace(options.changes_of, stop);
    const Job job = prepare(changed ? changed->policy_from(policy) : policy, options,
                            changed ? &*changed : nullptr, verdict, stop);
    if (changed) {
      run_profile_in(changed->make(job.policy, verdict.warnings, stop), job, options, verdict,
                     stop);
    } else {
      run_profile(job, options, verdict, stop, kept);
    }
    if (options.control && verdict.status == Verdict::Status::fail && verdict.changes)
      verdict.control = run_control(job, options, verdict.changes->merge_base, stop);
  } catch (const std::exception& error) {
    conclude_not_run(verdict, error);
  }
  return verdict;
}

}  // namespace verification

Verdict verify(const Policy& policy, const VerifyOptions& options, const std::stop_token& stop) {
  return verification::verify_and_keep(policy, options, stop, nullptr);
}

}  // namespace cordon
