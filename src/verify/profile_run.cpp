#include "verify/profile_run.hpp"

#include "protocol/codec.hpp"
#include "sandbox/fetch.hpp"
#include "verify/excerpt.hpp"
#include "verify/profile_cache.hpp"
#include "verify/setting.hpp"
#include "verify/step_runner.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

namespace cordon::verification {
namespace {

using project::NotRun;
using project::TestRule;

using Status = Verdict::Status;

constexpr Bytes most_artifact_bytes = 1_GiB;
constexpr std::uint32_t most_artifacts = 10'000;

class ProfileRun {
 public:
  ProfileRun(const Job& job, const VerifyOptions& options, Verdict& verdict, std::stop_token stop)
      : job_(job),
        profile_(job.plan.profile()),
        options_(options),
        verdict_(verdict),
        stop_(std::move(stop)) {}

  Evidence run(Kept* kept) {
    try {
      open(kept != nullptr || uses_cache());
      restore_cache();
      for (const auto& [path, content] : job_.files)
        sandbox::feed(sandbox::file_runner(session_),
                      {.kind = protocol::FileJob::Kind::write, .path = path}, content, stop_);
      start_services();
      run_install();
      run_setup();
      if (run_compile()) run_commands();
    } catch (const std::exception& error) {
      conclude_not_run(verdict_, error);
    }
    if (verdict_.status != Status::pass && !stop_.stop_requested()) blame_damaged_tools();
    const bool is_in_doubt = !evidence_.detail_of_fail.empty();
    const bool has_passed = verdict_.status == Status::pass;
    if (verdict_.status != Status::not_run || is_in_doubt) fetch_artifacts();
    if (has_passed && options_.cache == CacheUse::write) save_cache();
    // No failure of any other plan can be in doubt.
    if (is_in_doubt || (job_.is_compared && evidence_.is_whole) ||
        (has_passed && !(profile_.compile.empty() && evidence_.lacks.empty())))
      succeeds([this] { evidence_.key = key_of_pass(sandbox_, evidence_.lacks); });
    const bool keeps =
        kept != nullptr && !has_passed && session_.is_open() && !stop_.stop_requested();
    if (!keeps) close();

    verdict_.services = sandbox_.services.reports();
    for (const ServiceReport& service : verdict_.services) {
      if (const auto limit = service.sandbox.limit)
        warn(cat("service ", quote(service.name), " hit its ", to_string(*limit), " limit"));
    }
    verdict_.image = sandbox_.provided.image;
    add_tools();
    add_tests();
    verdict_.image_reason = sandbox_.provided.why;
    for (const std::string& warning : sandbox_.warnings) warn(warning);
    verdict_.not_reached.clear();
    for (std::size_t i = verdict_.commands.size(); i < profile_.commands.size(); ++i)
      verdict_.not_reached.push_back(profile_.commands[i].run);
    if (keeps) sandbox_.services.warn_of_failures();
    if (keeps) *kept = std::move(owned_);
    return std::move(evidence_);
  }

 private:
  const preflight::Preflight& preflight() const { return sandbox_.preflight.value(); }

  environment::Provided provide(const environment::Plan& plan) const {
    if (job_.provisions == nullptr) return environment::provide(plan, stop_);
    std::unique_lock lock(job_.provisions->mutex);
    // The first to wait for it makes it.
    auto& entry =
        job_.provisions->by_image[cat(plan.cell_image(), protocol::encode(plan.profile().tools))];
    if (!entry.valid())
      entry = std::async(std::launch::deferred, environment::provide, plan, stop_);
    const auto made = entry;
    lock.unlock();
    return made.get();
  }

  void open(bool tracks_changes) {
    if (profile_.tests == TestRule::none)
      warn(
          "the profile has no test command ('tests: none'), so a pass says only that its commands "
          "ran");
    environment::Plan plan = job_.plan;
    plan.tracks_changes = tracks_changes;
    sandbox_.launch(plan, provide(plan), stop_);
    for (const std::string& warning : preflight().warnings()) warn(warning);
    if (const auto refusal = preflight().refusal()) throw NotRun(*refusal);
    for (const std::string& lack : preflight().lacks()) evidence_.lacks.push_back(lack);
  }

  void close() {
    SandboxReport seen;
    sandbox_.close(seen);
    for (auto* results : {&verdict_.setup, &verdict_.compile, &verdict_.commands}) {
      for (CommandResult& done : *results) {
        if (seen.cleanup != Cleanup::confirmed) done.result.sandbox.cleanup = seen.cleanup;
        done.result.sandbox.removal_pending = seen.removal_pending;
      }
    }
  }

  void add_tools() {
    verdict_.tools = sandbox_.provided.tools;
    if (sandbox_.preflight) collector_.versions.merge(Environment(preflight().versions()));
    for (const ToolReport& tool : verdict_.tools) collector_.versions.erase(tool.name);
    for (const auto& [name, version] : collector_.versions)
      verdict_.tools.push_back({name, version});
  }

  void add_tests() {
    verdict_.tests = collector_.tests();
    evidence_.cases = std::move(collector_.cases);
    if (evidence_.cases.is_cut_short)
      warn("only the first million tests, and 64 MiB of names, are counted");
    if (verdict_.tests && !job_.is_compared) {
      std::vector<TestCase>& listed = verdict_.tests->cases;
      listed.reserve(evidence_.cases.size());
      evidence_.cases.for_each([&](const Case& test) { listed.push_back(to_test_case(test)); });
    }
    whole_steps_.for_each([this](const Case& step) { evidence_.cases.add(step); });
  }

  void note_step(const project::Command& step, const Ran& ran, bool has_failed) {
    whole_steps_.add(
        {.source = Source::step,
         .name = step.in.empty() ? step.run : cat(step.run, " (in ", step.in, ")"),
         .outcome = has_failed ? TestCase::Outcome::failed : TestCase::Outcome::passed,
         .message = has_failed ? cat("It ", ran.outcome, ". ", excerpt(ran.output, 6)) : ""});
  }

  void blame_damaged_tools() {
    for (const auto& [place, folder] : sandbox_.provided.additions.tools) {
      if (!store::remove_if_damaged(folder)) continue;
      evidence_.detail_of_fail.clear();
      evidence_.is_whole = false;
      conclude_not_run(
          verdict_,
          NotRun(Basis::tool_missing, cat("the stored copy of ", base_name(place),
                                          " was damaged; pass --build, which installs it again")));
    }
  }

  bool uses_cache() const { return options_.cache != CacheUse::none && !profile_.cache.empty(); }

  void restore_cache() {
    if (!uses_cache()) return;
    if (session_.manifest() == nullptr) return warn("only --mode scratch has a cache");
    verdict_.cache = cache_.emplace(sandbox_, options_, stop_).restore();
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
    if (options_.on_services)
      options_.on_services(mapped(profile_.services, &project::Service::name));
    sandbox_.start_services(stop_);
  }

  void run_install() {
    const Stage stage{
        "install command", sandbox_.provided.install, {}, options_.on_setup, verdict_.setup};
    for (std::size_t i = 0; i < stage.commands.size(); ++i) {
      const Ran ran = steps_.run(stage, i);
      if (ran.passed()) continue;
      throw NotRun(Basis::setup_failed,
                   cat(ran.name, " ", ran.outcome,
                       ". Install scripts run without a network; environment.fetch.install in the "
                       "config replaces these commands, and [] leaves them out.",
                       steps_.circumstances(ran)));
    }
  }

  void run_setup() {
    const Stage stage{"setup command", profile_.setup, 0, options_.on_setup, verdict_.setup};
    for (std::size_t i = 0; i < stage.commands.size(); ++i) {
      const Ran ran = steps_.run(stage, i);
      if (ran.passed()) continue;
      const auto doubt = preflight().doubt(i, false, ran.output.text());
      throw NotRun(Basis::setup_failed,
                   cat(ran.name, " ", ran.outcome, doubt ? cat(": ", doubt->cause.what()) : "", ".",
                       steps_.circumstances(ran)));
    }
  }

  /// False if that has settled the verdict.
  bool run_compile() {
    const Stage stage{"compile step", profile_.compile, profile_.setup.size(), options_.on_compile,
                      verdict_.compile};
    for (std::size_t i = 0; i < stage.commands.size(); ++i) {
      const Ran ran = steps_.run(stage, i);
      const bool has_tested =
          ran.said.has_summary && preflight().step(ran.step).possible_runners > 0;
      if (has_tested && cache_) cache_->note_tests(ran.name);
      const bool failed_a_test = has_tested && !ran.said.failure.empty();
      note_step(stage.commands[i], ran, !ran.passed() || failed_a_test);
      if (ran.passed() && !failed_a_test) continue;
      evidence_.is_whole = true;
      conclude_failed(ran, !failed_a_test);
      return false;
    }
    return true;
  }

  void run_commands() {
    const Stage stage{
        "command",           profile_.commands, profile_.setup.size() + profile_.compile.size(),
        options_.on_command, verdict_.commands, &collector_};
    verdict_.commands.reserve(stage.commands.size());  // A Ran points into it.
    std::optional<Ran> first_failed;
    std::string empty_run;
    bool has_summary = false;
    for (std::size_t i = 0; i < stage.commands.size(); ++i) {
      if (cache_) steps_.spent += cache_->before_command(i);
      Ran ran = steps_.run(stage, i);
      loses_a_status_ =
          loses_a_status_ || (ran.result != nullptr && preflight().step(ran.step).loses_a_status);
      has_summary = has_summary || ran.said.has_summary || ran.named.has_single_tests;
      if (has_summary && cache_) cache_->note_tests(ran.name);
      const auto words = ran.no_test_ran();
      const bool is_empty =
          words && note_empty_run(cat(ran.name, " ran no test: ", *words), empty_run);
      const bool has_failed = !is_empty && (!ran.passed() || !ran.failed_test().empty());
      const bool is_explained = has_failed && is_explained_by_a_test(ran);
      note_step(stage.commands[i], ran, has_failed && !is_explained && !words);
      if (has_failed && !first_failed) first_failed = std::move(ran);
      if (first_failed && !job_.is_compared) break;
    }
    evidence_.is_whole = true;
    const std::string unread = read_tests();
    if (first_failed) return conclude_failed(*first_failed, false);
    const Tests tests = collector_.tests().value_or(Tests());
    if (!unread.empty()) whole_steps_.add({Source::step, "", unread, TestCase::Outcome::failed});
    if (tests.failed > 0 || !unread.empty()) return conclude_from_reports(unread);
    if (tests.total > 0 && tests.skipped == tests.total && !has_summary)
      note_empty_run("the reports say that every test was skipped", empty_run);
    if (!empty_run.empty())
      throw NotRun(Basis::no_tests, empty_run + "; correct that command, or add a test");
    verdict_.status = Status::pass;
    std::chrono::milliseconds time{};
    for (const CommandResult& done : verdict_.commands) time += done.result.duration;
    verdict_.detail =
        tests.passed > 0
            ? cat(counted(tests.passed, "test"), " passed in ", short_duration(time),
                  tests.skipped > 0 ? cat(", ", tests.skipped, " skipped") : "")
            : cat(profile_.commands.empty() ? counted(profile_.compile.size(), "compile step")
                                            : counted(profile_.commands.size(), "command"),
                  " passed", profile_.tests == TestRule::none ? ", and no test was run" : "");
  }

  /// No failed test explains a crash or a timeout.
  bool is_explained_by_a_test(const Ran& ran) {
    if (ran.result == nullptr || !std::holds_alternative<Exited>(ran.result->ending) ||
        (exit_status(ran.result->ending) > 128 && exit_status(ran.result->ending) < 160))
      return false;
    const std::size_t before = collector_.cases.count(TestCase::Outcome::failed);
    if (job_.is_compared || options_.control) read_tests();
    return ran.named.failed > 0 || collector_.cases.count(TestCase::Outcome::failed) > before;
  }

  /// True if that makes the verdict not_run. A later command may yet fail, and that says more.
  bool note_empty_run(const std::string& what, std::string& first) {
    if (profile_.tests == TestRule::optional)
      warn(what + "; with 'tests: required' that is not_run");
    if (profile_.tests == TestRule::required && first.empty()) first = what;
    return profile_.tests == TestRule::required;
  }

  /// The one rule for doubt. A lack that the output names is the cause, whatever passed before.
  void conclude(const std::string& detail, const std::optional<preflight::Doubt>& doubt,
                const std::string& unless) {
    verdict_.status = Status::fail;
    verdict_.detail = detail;
    if (!doubt) return;
    if (!doubt->is_named)
      evidence_.detail_of_fail = doubt->cause.basis() == Basis::compile_failed
                                     ? detail
                                     : cat(detail, "\nNote that ", doubt->cause.what(), ".");
    throw NotRun(doubt->cause.basis(), cat(doubt->cause.what(), unless));
  }

  void conclude_failed(const Ran& ran, bool is_a_build) {
    const std::string what = cat(ran.name, " ", ran.outcome,
                                 ran.passed() ? ", but a test failed: " + ran.failed_test() : "");
    const std::string detail = cat(what, ".", steps_.circumstances(ran));

    if (ran.result == nullptr && !is_a_build) return conclude(detail, {}, "");
    const bool tests_ran =
        !is_a_build &&
        (ran.said.ran_tests || ran.named.has_single_tests ||
         (collector_.cases.has(Source::report) && !collector_.cases.problems.empty()));
    const auto doubt = preflight().doubt(ran.step, tests_ran, ran.output.text() + failures_text());
    if (is_a_build && (!doubt || doubt->is_a_guess))
      return conclude(detail, preflight::Doubt{{Basis::compile_failed, detail}},
                      doubt ? cat("\nNote that ", doubt->cause.what(), ".") : "");
    conclude(detail, doubt, cat(". That may be why ", what, ". ", excerpt(ran.output, 8)));
  }

  void conclude_from_reports(const std::string& unread) {
    const std::string what =
        unread.empty()
            ? cat("the reports name ",
                  counted(collector_.cases.count(TestCase::Outcome::failed), "failed test"))
            : cat("the report ", quote(unread), " has a failed test");
    conclude("every command exited with 0, but " + what,
             preflight().doubt(profile_.steps().size() - 1, true, failures_text()),
             cat(". That may be why ", what, "."));
  }

  std::string failures_text() const {
    std::string text;
    for (const auto& [row, problem] : collector_.cases.problems) text += '\n' + problem.message;
    return text;
  }

  /// Returns a report that could not be read, and seems to have a failure.
  std::string read_tests() {
    // A runner whose own exit status came through has said what it makes of such a pair.
    const bool has_passed =
        all_of(verdict_.commands, [](const CommandResult& one) { return one.result.succeeded(); });
    return collector_.read_reports(has_passed && !loses_a_status_ ? SameName::is_a_retry
                                                                  : SameName::is_another_test);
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
    if (!has_item(verdict_.warnings, warning)) verdict_.warnings.push_back(warning);
  }

  const Job& job_;
  const project::Profile& profile_;
  const VerifyOptions& options_;
  Verdict& verdict_;
  std::stop_token stop_;
  Kept owned_ = std::make_unique<environment::Sandbox>();
  environment::Sandbox& sandbox_ = *owned_;
  sandbox::Session& session_ = sandbox_.session;
  StepRunner steps_{sandbox_, options_, stop_};
  Collector collector_{sandbox_, job_.is_compared, stop_};
  Cases whole_steps_;
  Evidence evidence_;
  std::optional<ProfileCache> cache_;
  bool loses_a_status_ = false;
};

}  // namespace

Evidence run_profile(const Job& job, const VerifyOptions& options, Verdict& verdict,
                     const std::stop_token& stop, Kept* kept) {
  return ProfileRun(job, options, verdict, stop).run(kept);
}

void conclude_not_run(Verdict& verdict, const std::exception& error) {
  const NotRun not_run = NotRun::from(error);
  verdict.status = Status::not_run;
  verdict.basis = not_run.basis();
  verdict.reason = not_run.reason();
  verdict.detail = not_run.what();
}

}  // namespace cordon::verification
