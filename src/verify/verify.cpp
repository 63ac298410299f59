#include "cordon/verify.hpp"

#include "deps/provision.hpp"
#include "host/files.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "text/utf8.hpp"
#include "verify/changes.hpp"
#include "verify/host_tools.hpp"

namespace cordon {
namespace verification {
namespace {

namespace fs = std::filesystem;
using project::NotRun;
using project::Profile;
using std::chrono::milliseconds;
using Status = Verdict::Status;

constexpr std::size_t shown_characters = 400;
constexpr Bytes most_artifact_bytes = 1_GiB;
constexpr std::uint32_t most_artifacts = 10'000;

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

class Verification {
 public:
  Verification(const VerifyOptions& options, std::stop_token stop)
      : options_(options), stop_(std::move(stop)) {}

  Verdict run(const Policy& policy) {
    try {
      prepare(policy);
      run_commands();
    } catch (const std::exception& error) {
      const NotRun not_run = NotRun::from(error);
      verdict_.basis = not_run.basis();
      verdict_.reason = not_run.reason();
      verdict_.detail = not_run.what();
    }
    if (verdict_.status != Status::not_run) fetch_artifacts();
    if (session_.close() != Cleanup::confirmed && !verdict_.commands.empty()) {
      verdict_.commands.back().result.sandbox.cleanup = Cleanup::unconfirmed;
      verdict_.warnings.emplace_back("the container was not seen to go");
    }
    verdict_.not_reached.assign(profile_.commands.begin() + std::ssize(verdict_.commands),
                                profile_.commands.end());
    return std::move(verdict_);
  }

 private:
  void prepare(const Policy& operators) {
    Policy policy = project::sandboxed_policy(operators, Mode::scratch);
    deps::validate(options_.dependencies);
    if (options_.overall_timeout <= milliseconds(0)) {
      throw Refusal(Code::invalid_request, "overall-timeout: must be longer than zero",
                    "correct that option");
    }
    const project::Config config = project::load_config(policy, options_.config, stop_);
    profile_ = choose_profile(config, options_.profile);
    verdict_.profile = profile_.name;
    check_runnable(profile_);
    if (!options_.base.empty()) verdict_.changes = find_changes(policy, options_.base, stop_);
    for (const auto& [name, value] : change_variables(verdict_.changes.value_or(Changes())))
      policy.env[name] = value;
    policy.env["CORDON_VERIFICATION"] = "1";
    if (!options_.job.empty()) policy.labels["cordon.job"] = options_.job;
    if (!options_.artifacts.empty()) prepare_artifacts_folder(options_.artifacts, policy.workspace);

    const deps::Provision provision = deps::provision(policy, config, options_.dependencies, stop_);
    verdict_.image = provision.policy.image.value_or("");
    verdict_.image_reason = provision.why;
    verdict_.warnings = provision.warnings;
    provision.open(session_, stop_);
  }

  void run_commands() {
    const milliseconds allowed = session_.plan().policy.limits.timeout;
    const milliseconds each = std::min(profile_.timeout.value_or(allowed), allowed);
    const auto began = posix::Clock::now();
    const std::size_t total = profile_.commands.size();
    for (std::size_t number = 1; number <= total; ++number) {
      const std::string& command = profile_.commands[number - 1];
      const std::string name =
          cat("command ", number, " of ", total, " (", quote(trim(command)), ")");
      const std::string budget =
          cat("the overall budget of ", format_duration(options_.overall_timeout), " ran out");
      const auto left =
          options_.overall_timeout - std::chrono::floor<milliseconds>(posix::Clock::now() - began);
      if (left <= milliseconds(0)) return conclude(Status::fail, cat(budget, " before ", name));

      if (options_.on_command) options_.on_command(number, total, command);
      const Result& result = run_command(command, std::min(each, left));
      if (result.succeeded()) continue;
      project::throw_unless_it_ran(name, result.ending);
      const std::string limit = left < each ? ": " + budget : " after " + format_duration(each);
      return conclude(
          Status::fail,
          cat(name, " ", describe(result.ending),
              std::holds_alternative<TimedOut>(result.ending) ? limit : "", ".", evidence(result)));
    }
    conclude(Status::pass, counted(total, "command") + " passed");
  }

  const Result& run_command(const std::string& command, milliseconds timeout) {
    Request request = shell(command);
    request.env = profile_.env;
    request.timeout = timeout;
    output_tail_.clear();
    const auto watch = [this](Stream stream, std::string_view bytes) {
      host::keep_tail(output_tail_, bytes);
      if (options_.on_output) options_.on_output(stream, bytes);
      return true;
    };
    verdict_.commands.push_back({command, session_.run(request, {.on_output = watch}, stop_)});
    const CommandResult& done = verdict_.commands.back();
    for (const std::string& warning : done.result.warnings) {
      if (std::count(verdict_.warnings.begin(), verdict_.warnings.end(), warning) == 0)
        verdict_.warnings.push_back(warning);
    }
    if (options_.on_result) options_.on_result(done);
    return done.result;
  }

  std::string evidence(const Result& result) const {
    std::string text;
    if (const auto advice = tool_advice(output_tail_, session_.plan().policy.workspace))
      text += cat(" ", *advice, ".");
    if (const auto dropped = result.out.dropped + result.err.dropped; dropped > 0) {
      text += cat(" ", dropped, " bytes of its output were dropped from the middle.");
    }
    if (output_tail_.empty()) return text + " It printed nothing.";
    return cat(text, " Its output ends with:\n", last_characters(output_tail_, shown_characters));
  }

  void conclude(Status status, std::string detail) {
    verdict_.status = status;
    verdict_.detail = std::move(detail);
  }

  /// A verdict stands whether or not its artifacts could be copied.
  void fetch_artifacts() {
    if (options_.artifacts.empty() || profile_.artifacts.empty()) return;
    try {
      const auto fetched =
          session_.fetch({profile_.artifacts, most_artifact_bytes.count, most_artifacts},
                         options_.artifacts, stop_);
      verdict_.artifacts = fetched.paths;
      for (const std::string& note : fetched.notes)
        verdict_.warnings.push_back("artifacts: " + note);
    } catch (const std::exception& error) {
      verdict_.warnings.push_back(cat("artifacts: not all were copied: ", error.what()));
    }
  }

  const VerifyOptions& options_;
  std::stop_token stop_;
  Profile profile_;
  sandbox::Session session_;
  Verdict verdict_;
  std::string output_tail_;  ///< Of both streams, in the order in which they arrived.
};

}  // namespace
}  // namespace verification

Verdict verify(const Policy& policy, const VerifyOptions& options, const std::stop_token& stop) {
  return verification::Verification(options, stop).run(policy);
}

}  // namespace cordon
