#include "verify/profile_run.hpp"

#include "base/host/files.hpp"
#include "base/host/stop.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "environment/project_sandbox.hpp"
#include "preflight/preflight.hpp"
#include "sandbox/fetch.hpp"
#include "sandbox/head_tail.hpp"
#include "verify/excerpt.hpp"
#include "verify/kept_output.hpp"
#include "verify/profile_cache.hpp"
#include "verify/reports.hpp"
#include "verify/runners.hpp"
#include "verify/shared_provisions.hpp"

namespace cordon::verification {
namespace {

using project::NotRun;
using project::TestRule;
using std::chrono::milliseconds;
using Status = Verdict::Status;

constexpr Bytes most_artifact_bytes = 1_GiB;
constexpr std::uint32_t most_artifacts = 10'000;

struct Ran {
  std::string name;                ///< As in "command 2 of 3 ('make')".
  std::string outcome;             ///< As in "exited with 2".
  Captured output;                 ///< Both streams, in the order in which they arrived.
  const Result* result = nullptr;  ///< Null if there was no time left for it.
  Said said;

  bool passed() const { return result != nullptr && result->succeeded(); }
};

class ProfileRun {
 public:
  ProfileRun(const Job& job, const VerifyOptions& options, Verdict& verdict, std::stop_token stop)
      : job_(job),
        profile_(job.profile),
        options_(options),
        verdict_(verdict),
        stop_(std::move(stop)) {}

  void run(Kept* kept) {
    try {
      open(kept != nullptr || uses_cache());
      restore_cache();
      write_files();
      start_services();
      run_install();
      run_setup();
      run_commands();
    } catch (const std::exception& error) {
      conclude_not_run(verdict_, error);
    }
    if (verdict_.status != Status::not_run) fetch_artifacts();
    if (verdict_.status == Status::pass && options_.cache == CacheUse::write) save_cache();
    const bool keeps = kept != nullptr && verdict_.status != Status::pass && session_.is_open() &&
                       !stop_.stop_requested();
    if (!keeps) close();
    verdict_.services = sandbox_.services.reports();
    for (const ServiceReport& service : verdict_.services) {
      if (const auto limit = service.sandbox.limit)
        warn(cat("service ", quote(service.name), " hit its ", to_string(*limit), " limit"));
    }
    verdict_.image = sandbox_.provision.image;
    verdict_.image_reason = sandbox_.provision.why;
    for (const std::string& warning : sandbox_.warnings) warn(warning);
    verdict_.not_reached.assign(profile_.commands.begin() + std::ssize(verdict_.commands),
                                profile_.commands.end());
    if (keeps) sandbox_.services.warn_of_failures();
    if (keeps) *kept = {std::move(owned_), preflight_ ? preflight_->env() : profile_.env};
  }

 private:
  void open(bool tracks_changes) {
    if (profile_.tests == TestRule::none)
      warn(
          "the profile has no test command ('tests: none'), so a pass says only that its commands "
          "ran");
    const auto provide = [this] {
      return environment::provision(job_.policy, job_.config, options_.dependencies, stop_,
                                    job_.checkout);
    };
    const std::string image = job_.config.runs_on_base ? job_.config.base.value_or("") : "";
    auto provision = job_.provisions != nullptr ? job_.provisions->get(image, provide) : provide();
    provision.supplies.additions.tracks_changes = tracks_changes;
    provision.supplies.additions.services = environment::shapes_of(profile_.services);
    sandbox_.open(std::move(provision), stop_);
    preflight_.emplace(session_, sandbox_.provision.supplies, profile_, stop_);
    for (const std::string& warning : preflight_->warnings()) warn(warning);
    if (const auto refusal = preflight_->refusal()) throw NotRun(*refusal);
  }

  void close() {
    SandboxReport seen;
    sandbox_.close(seen);
    for (auto* results : {&verdict_.setup, &verdict_.commands}) {
      for (CommandResult& done : *results) {
        if (seen.cleanup != Cleanup::confirmed) done.result.sandbox.cleanup = seen.cleanup;
        done.result.sandbox.removal_pending = seen.removal_pending;
      }
    }
  }

  bool uses_cache() const { return options_.cache != CacheUse::none && !profile_.cache.empty(); }

  void restore_cache() {
    if (!uses_cache()) return;
    if (session_.manifest() == nullptr) return warn("only --mode scratch has a cache");
    verdict_.cache = cache_.emplace(job_, options_, sandbox_, stop_).restore();
  }

  void write_files() {
    for (const auto& [path, content] : job_.files) {
      const protocol::FileJob job{.kind = protocol::FileJob::Kind::write, .path = path};
      sandbox::read_bytes(
          [&](const Io& io) { return sandbox::file_runner(session_)(job, io, stop_); }, content,
          [](std::string_view) {});
    }
  }

  void save_cache() {
    if (!cache_ || !verdict_.cache) return;
    try {
      cache_->save();
      verdict_.cache->saved = true;
    } catch (const std::exception& error) {
      warn(cat("the cache was not saved: ", error.what()));
    }
  }

  void start_services() {
    if (profile_.services.empty()) return;
    std::vector<std::string> names;
    names.reserve(profile_.services.size());
    for (const project::Service& service : profile_.services) names.push_back(service.name);
    if (options_.on_services) options_.on_services(names);
    sandbox_.services.start(profile_.services, job_.policy, sandbox_.provision.supplies, stop_);
  }

  void run_install() {
    const auto& commands = sandbox_.provision.install;
    for (std::size_t i = 0; i < commands.size(); ++i) {
      const Ran ran = run_one("install command", commands, i, options_.on_setup, verdict_.setup);
      if (ran.passed()) continue;
      throw NotRun(Basis::setup_failed,
                   cat(ran.name, " ", ran.outcome,
                       ". Install scripts run without a network; environment.fetch.install in the "
                       "config replaces these commands, and [] leaves them out.",
                       evidence(ran, SIZE_MAX)));
    }
  }

  void run_setup() {
    for (std::size_t i = 0; i < profile_.setup.size(); ++i) {
      const Ran ran =
          run_one("setup command", profile_.setup, i, options_.on_setup, verdict_.setup);
      if (ran.passed()) continue;
      const auto excuse = preflight_->excuse(i, false, ran.output.text());
      throw NotRun(Basis::setup_failed,
                   cat(ran.name, " ", ran.outcome, excuse ? cat(": ", excuse->what()) : "", ".",
                       evidence(ran, i)));
    }
  }

  void run_commands() {
    std::string empty_run;
    bool has_summary = false;
    for (std::size_t i = 0; i < profile_.commands.size(); ++i) {
      const std::size_t step = profile_.setup.size() + i;
      if (cache_) spent_ += cache_->before_command(i, *preflight_);
      loses_a_status_ = loses_a_status_ || preflight_->step(step).loses_a_status;
      Ran ran = run_one("command", profile_.commands, i, options_.on_command, verdict_.commands);
      has_summary = has_summary || ran.said.has_summary;
      if (has_summary && cache_) cache_->note_tests(ran.name);
      const auto words =
          ran.result == nullptr ? std::nullopt : ran.said.no_test_ran(ran.result->ending);
      if (words &&
          note_empty_run(cat(ran.name, " ran no test: it said ", quote(*words)), empty_run))
        continue;
      if (!ran.passed()) return conclude_failed(ran, step);
      if (ran.said.failure.empty()) continue;
      ran.outcome += cat(", but a test failed: it said ", quote(ran.said.failure));
      return conclude_failed(ran, step);
    }
    const std::string unread = read_tests();
    const Tests tests = verdict_.tests.value_or(Tests());
    if (tests.failed > 0 || !unread.empty()) return conclude_from_reports(unread);
    if (tests.total > 0 && tests.skipped == tests.total && !has_summary)
      note_empty_run("the reports say that every test was skipped", empty_run);
    if (!empty_run.empty())
      throw NotRun(Basis::no_tests, empty_run + "; correct that command, or add a test");
    verdict_.status = Status::pass;
    verdict_.detail = cat(counted(profile_.commands.size(), "command"), " passed",
                          profile_.tests == TestRule::none ? ", and no test was run" : "");
  }

  /// True if that makes the verdict not_run. A later command may yet fail, and that says more.
  bool note_empty_run(const std::string& what, std::string& first) {
    if (profile_.tests == TestRule::optional)
      warn(what + "; with 'tests: required' that is not_run");
    if (profile_.tests == TestRule::required && first.empty()) first = what;
    return profile_.tests == TestRule::required;
  }

  void conclude_failed(const Ran& ran, std::size_t step) {
    const std::string what = cat(ran.name, " ", ran.outcome);
    read_tests();
    if (ran.result != nullptr) {
      const bool tests_ran = ran.said.ran_tests || (verdict_.tests && verdict_.tests->failed > 0);
      if (const auto excuse =
              preflight_->excuse(step, tests_ran, ran.output.text() + failures_text()))
        throw NotRun(excuse->basis(),
                     cat(excuse->what(), ". Without that, ", what, ". ", excerpt(ran.output, 8)));
    }
    verdict_.status = Status::fail;
    verdict_.detail = cat(what, ".", evidence(ran, step));
  }

  void conclude_from_reports(const std::string& unread) {
    const std::string what =
        unread.empty()
            ? cat("the reports name ", counted(verdict_.tests.value().failed, "failed test"))
            : cat("the report ", quote(unread), " has a failed test");
    const std::size_t last = profile_.setup.size() + profile_.commands.size() - 1;
    if (const auto excuse = preflight_->excuse(last, true, failures_text()))
      throw NotRun(excuse->basis(), cat(excuse->what(), ". Without that, ", what, "."));
    verdict_.status = Status::fail;
    verdict_.detail = "every command exited with 0, but " + what;
  }

  std::string failures_text() const {
    std::string text;
    if (!verdict_.tests) return text;
    for (const TestCase& test : verdict_.tests->cases) {
      if (!test.message.empty()) text += '\n' + test.message;
    }
    return text;
  }

  /// Throws NotRun for an ending that says nothing about the command.
  Ran run_one(std::string_view kind, const std::vector<std::string>& commands, std::size_t index,
              const decltype(VerifyOptions::on_command)& announce,
              std::vector<CommandResult>& results) {
    const std::string& command = commands[index];
    Ran ran{.name = cat(kind, " ", index + 1, " of ", commands.size(), " (", quote(trim(command)),
                        ")")};
    const std::string budget =
        cat("the overall budget of ", format_duration(options_.overall_timeout), " ran out");
    // Only the commands' own time counts, and not what a slow reader or a stopped Cordon takes.
    const milliseconds left = options_.overall_timeout - spent_;
    if (left <= milliseconds(0)) {
      ran.outcome = "was not reached: " + budget;
      return ran;
    }
    const milliseconds allowed = session_.plan().policy.limits.timeout;
    const milliseconds each = std::min(profile_.timeout.value_or(allowed), allowed);
    Request request = shell(project::script_of(command));
    request.env = preflight_->env();
    request.timeout = std::min(each, left);
    // Only the last command can have decided the verdict.
    if (!results.empty() && !keeps_all_output(job_.policy, options_))
      kept_.fit(results.back().result);
    if (announce) announce(index + 1, commands.size(), command);

    sandbox::HeadTail output(4_MiB);
    const bool is_a_command = &commands == &profile_.commands;
    const environment::Step no_step;
    const environment::Step& step =
        is_a_command ? preflight_->step(profile_.setup.size() + index) : no_step;
    RunnerOutput runners(step.may_go_on(), step.reruns);
    const auto watch = [&](Stream stream, std::string_view bytes) {
      output.add(bytes);
      if (is_a_command) runners.add(stream, bytes);
      if (options_.on_output) options_.on_output(stream, bytes);
      return true;
    };
    const host::EitherStop stop(stop_, sandbox_.services.failed());
    Result& result = results
                         .emplace_back(CommandResult{
                             command, session_.run(request, {.on_output = watch}, stop.token())})
                         .result;
    spent_ += result.duration;
    for (const std::string& warning : result.warnings) warn(warning);
    if (options_.on_result) options_.on_result(results.back());
    ran.said = std::move(runners).finish();
    const bool has_failed = !result.succeeded() || !ran.said.failure.empty();
    if ((has_failed || (is_a_command && index + 1 == commands.size())) && !stop_.stop_requested())
      sandbox_.services.require_alive(has_failed);
    project::throw_unless_it_ran(ran.name, result);
    const std::string limit = left < each ? ": " + budget : " after " + format_duration(each);
    ran.outcome =
        describe(result.ending) + (std::holds_alternative<TimedOut>(result.ending) ? limit : "");
    ran.output = std::move(output).finish();
    ran.result = &result;
    return ran;
  }

  std::string evidence(const Ran& ran, std::size_t step) const {
    if (ran.result == nullptr) return "";
    std::string text;
    if (const auto limit = ran.result->sandbox.limit;
        limit && limit != Limit::timeout && limit != Limit::output)
      text += cat(" It hit the sandbox's ", to_string(*limit), " limit, which --",
                  to_string(*limit), " raises.");
    for (const HostConnection& asked : ran.result->connections) {
      if (!asked.allowed && text.size() < 500)
        text += cat(" It was refused ", policy::Destination{asked.host, asked.port}.text(), ".");
    }
    for (const std::string& note : preflight_->notes(step)) text += cat(" Note that ", note, ".");
    if (const auto dropped = ran.result->out.dropped + ran.result->err.dropped; dropped > 0)
      text += cat(" ", dropped, " bytes of its output were dropped from the middle.");
    return cat(text, " ", excerpt(ran.output));
  }

  /// Returns a report that could not be read, and seems to have a failure.
  std::string read_tests() {
    if (profile_.reports.empty()) return "";
    // A runner whose own exit status came through has said what it makes of such a pair.
    const bool has_passed =
        std::all_of(verdict_.commands.begin(), verdict_.commands.end(),
                    [](const CommandResult& one) { return one.result.succeeded(); });
    const Reports reports = read_reports(
        session_, profile_.reports, began_,
        has_passed && !loses_a_status_ ? SameName::is_a_retry : SameName::is_another_test, stop_);
    verdict_.tests = reports.tests;
    for (const std::string& warning : reports.warnings) warn("reports: " + warning);
    return reports.unread_failure;
  }

  /// A verdict stands whether or not its artifacts could be copied.
  void fetch_artifacts() {
    if (options_.artifacts.empty() || profile_.artifacts.empty()) return;
    try {
      const auto fetched =
          sandbox::fetch(session_, {profile_.artifacts, most_artifact_bytes.count, most_artifacts},
                         options_.artifacts, job_.artifacts_folder, stop_);
      verdict_.artifacts = fetched.paths;
      for (const std::string& note : fetched.notes) warn("artifacts: " + note);
    } catch (const std::exception& error) {
      warn(cat("artifacts: not all were copied: ", error.what()));
    }
  }

  void warn(const std::string& warning) {
    if (std::count(verdict_.warnings.begin(), verdict_.warnings.end(), warning) == 0)
      verdict_.warnings.push_back(warning);
  }

  const Job& job_;
  const project::Profile& profile_;
  const VerifyOptions& options_;
  Verdict& verdict_;
  std::stop_token stop_;
  std::unique_ptr<environment::ProjectSandbox> owned_ =
      std::make_unique<environment::ProjectSandbox>();
  environment::ProjectSandbox& sandbox_ = *owned_;
  sandbox::Session& session_ = sandbox_.session;
  std::optional<environment::Preflight> preflight_;
  std::optional<ProfileCache> cache_;
  bool loses_a_status_ = false;
  std::filesystem::file_time_type began_ = std::filesystem::file_time_type::clock::now();
  KeptOutput kept_{1_MiB};
  milliseconds spent_{};
};

}  // namespace

void run_profile(const Job& job, const VerifyOptions& options, Verdict& verdict,
                 const std::stop_token& stop, Kept* kept) {
  ProfileRun(job, options, verdict, stop).run(kept);
}

void run_profile_in(const std::filesystem::path& folder, Job job, VerifyOptions options,
                    Verdict& verdict, const std::stop_token& stop) {
  job.checkout = job.policy.workspace;
  // A pattern that is a whole path names the user's checkout, and must hold in this one too.
  for (auto* patterns : {&job.policy.hide, &job.policy.show}) {
    for (const std::string& pattern : std::vector(*patterns)) {
      const std::filesystem::path given_path = pattern;
      const std::string real =
          host::real_path(given_path.parent_path()).value_or(given_path.parent_path()) /
          given_path.filename();
      if (pattern.starts_with('/') && is_within(real, job.checkout.native()))
        patterns->push_back(real.substr(job.checkout.native().size()));
    }
  }
  job.policy.workspace = workspace::find_workspace(folder);
  job.policy.mode = std::min(job.policy.mode.value_or(Mode::scratch), Mode::scratch);
  if (options.dependencies.host_project.empty()) options.dependencies.host_project = job.checkout;
  run_profile(job, options, verdict, stop);
}

void conclude_not_run(Verdict& verdict, const std::exception& error) {
  const NotRun not_run = NotRun::from(error);
  verdict.status = Status::not_run;
  verdict.basis = not_run.basis();
  verdict.reason = not_run.reason();
  verdict.detail = not_run.what();
}

}  // namespace cordon::verification
