#include "base/host/log.hpp"
#include "base/os/special_files.hpp"
#include "cli/github.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "cli/verify_display.hpp"
#include "verify/review/report.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

namespace cordon::cli {
namespace {

/// A review's first line is its conclusion, so until then it has only lines that go away.
class ReviewProgress {
 public:
  ReviewProgress(ReviewOptions& options, int fd) : live_(fd, [this] { return lines(); }) {
    options.on_start = [this](Review::Run::Tree tree) {
      const std::lock_guard lock(mutex_);
      running_[tree] = {os::Clock::now(), ""};
      log::divert_progress([this, tree](std::string_view text) {
        const std::lock_guard held(mutex_);
        running_[tree].second = text;
      });
    };
    options.on_run = [this](const Review::Run& run) {
      log::divert_progress({});
      const std::lock_guard lock(mutex_);
      running_.erase(run.tree);
    };
  }

  ~ReviewProgress() { log::divert_progress({}); }

 private:
  std::vector<std::string> lines() const {
    const std::lock_guard lock(mutex_);
    return mapped(running_, [](const auto& entry) {
      const auto time =
          std::chrono::floor<std::chrono::seconds>(os::Clock::now() - entry.second.first);
      return cat("cordon: ", verification::name_of(entry.first), ' ', time.count(), "s  ",
                 entry.second.second);
    });
  }

  mutable std::mutex mutex_;
  std::map<Review::Run::Tree, std::pair<os::Clock::time_point, std::string>> running_;
  LiveLines live_;  ///< Last, so that its thread ends before what it uses.
};

std::string review_text(const Review& review, const std::string& again) {
  const Colour colour = std::array{Colour::green, Colour::red, Colour::yellow, Colour::yellow}.at(
      static_cast<std::size_t>(review.status));
  std::string text =
      cat(coloured(colour, verification::status_text(review)), ": ", paragraph(review.detail));
  for (const verification::Section& section : verification::sections_of(review)) {
    text += cat('\n', coloured(Colour::cyan, section.title), '\n');
    for (const auto& [result, remark, message] : section.items) {
      const bool fails = result->test.outcome == TestCase::Outcome::failed && !message.empty();
      text += "- " + test_text(*result, remark, message, fails ? again : "");
    }
    if (section.more > 0) text += cat("- and ", section.more, " more\n");
  }
  if (!review.runner_files.empty())
    text += cat('\n', printable("changed how tests run: " + join(review.runner_files, ", ")), '\n');
  if (review.runs.empty()) return text;
  text += '\n';
  for (const Review::Run& run : review.runs)
    text += stage_line(verification::name_of(run.tree),
                       run.is_remembered ? "known" : verification::short_duration(run.duration),
                       verification::outcome_of(run), 20);
  return text +
         paragraph(cat(
             "compared with ", review.base.empty() ? "the workspace" : review.base.substr(0, 12),
             review.tools.empty() ? "" : cat(" (", verification::versions_of(review.tools), ")")));
}

int review_main(const Arguments& arguments) {
  const auto markdown = claim_output(arguments, "summary");
  const int fd = reports_on_stdout(arguments, {"summary"}) ? STDERR_FILENO : STDOUT_FILENO;
  const GitHubStep step(arguments, fd);
  Review review;
  std::string again = command_to_run_again(arguments);
  try {
    const auto& refs = arguments.operands(1);
    if (!refs.empty() && refs[0].empty()) usage_error("the ref is empty");
    ReviewOptions options{.ref = refs.empty() ? "" : refs[0],
                          .patch = read_patch_path(arguments),
                          .changes_of = nonempty(arguments, "in"),
                          .base = nonempty(arguments, "base"),
                          .profile = arguments.text("profile"),
                          .config = read_config_source(arguments),
                          .dependencies = read_dependency_options(arguments),
                          .jobs = read_jobs(arguments)};
    options.overall_timeout =
        arguments.duration("overall-timeout").value_or(options.overall_timeout);
    if (!refs.empty()) again += " --ref " + shell_word(refs[0]);
    if (options.profile) again += ' ' + shell_word(*options.profile);
    const Policy policy = read_verify_policy(arguments);
    os::raise_open_files_limit();
    const ReviewProgress progress(options, fd);
    review = cordon::review(policy, options, stop_on_signals());
  } catch (const Refusal& refusal) {
    review = verification::refused_review(refusal.reason());
  }
  write_each({[&] {
                if (arguments.has("json")) return print_line(to_json(review));
                print(review_text(review, again), fd);
                for (const std::string& warning : review.warnings) log::warn(warning);
              },
              [&] {
                if (markdown) write_output(markdown, to_markdown(review));
              },
              [&] { step.report(review); }});
  return exit_status(review);
}

}  // namespace

Subcommand review_subcommand() {
  return {
      .name = "review",
      .summary = "judge a change test by test: what it breaks, drops and proves",
      .usage = "[options] [GITREF]",
      .description =
          "Runs the base, the change, and each one's tests on the other's code, with the\n"
          "base's config and no checkout. The change is GITREF, or else the workspace. Exits\n"
          "with 0 (pass), 1 (fail), 2 (attention: a test was dropped or rewritten) or 125\n"
          "(not_run).\n\n"
          "  cordon review\n"
          "  cordon review origin/feature --base origin/main --build\n"
          "  cordon review --patch fix.diff --summary review.md",
      .groups = with_policy_options(
          {{"Review",
            {json_option,
             {"base", "GITREF", "compare with the merge base with GITREF, and use GITREF's config"},
             patch_option,
             {"in", "ID", "review this sandbox's changes"},
             {"profile", "NAME", "the profile or the cell to run"},
             {"summary", "FILE", "write the review as Markdown, for a pull request"},
             {"jobs", "N", "how many trees run at once (default: by the cores and the memory)",
              'j'},
             max_services_option,
             {"overall-timeout", "DURATION",
              "for all commands of one run together (default: 30m)"}},
            {"json", "base", "patch", "in", "profile", "summary"}},
           config_options(),
           dependency_options()}),
      .run = review_main,
      .refusal_json =
          [](const Reason& reason) { return to_json(verification::refused_review(reason)); },
      .reports = {{"summary", [](const Reason& reason) {
                     return to_markdown(verification::refused_review(reason));
                   }}}};
}

}  // namespace cordon::cli
