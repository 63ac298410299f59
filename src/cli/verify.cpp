#include <unistd.h>

#include <array>

#include "background/warm_sandbox.hpp"
#include "cli/background.hpp"
#include "cli/lingering.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "host/environment.hpp"
#include "host/log.hpp"
#include "model/refusal.hpp"
#include "policy/hosts.hpp"
#include "verify/profile_run.hpp"
#include "verify/verdict.hpp"

namespace cordon::cli {
namespace {

std::string failed_tests(const Tests& tests) {
  constexpr std::size_t shown = 20;
  std::string text =
      cat("tests: ", tests.total, ", of which ", tests.failed, " failed",
          tests.skipped > 0 ? cat(" and ", tests.skipped, " were skipped") : "", '\n');
  for (const TestCase* test : verification::first_failures(tests, shown)) {
    const std::string cause =
        test->message.substr(0, std::min<std::size_t>(test->message.find('\n'), 200));
    text +=
        cat("  ", coloured(Colour::red, "failed"), " ",
            printable(cat(verification::full_name(*test), cause.empty() ? "" : ": ", cause)), '\n');
  }
  return tests.failed > shown ? cat(text, "  and ", tests.failed - shown, " more\n") : text;
}

std::string summary(const Verdict& verdict) {
  std::string text;
  if (!verdict.image.empty())
    text += paragraph(cat("image: ", verdict.image, " (", verdict.image_reason, ")"));
  if (const auto& changes = verdict.changes) {
    if (!changes->modified_tests.empty())
      text += printable("modified tests: " + join(changes->modified_tests, ", ")) + '\n';
    if (!changes->deleted_tests.empty())
      text += printable("deleted tests: " + join(changes->deleted_tests, ", ")) + '\n';
  }
  if (!verdict.artifacts.empty()) text += cat("artifacts: ", verdict.artifacts.size(), " copied\n");
  if (verdict.tests) text += failed_tests(*verdict.tests);
  const Colour colour = std::array{Colour::green, Colour::red, Colour::yellow}.at(
      static_cast<std::size_t>(verdict.status));
  return cat(text, coloured(colour, to_string(verdict.status)),
             verdict.basis ? cat(" (", to_string(*verdict.basis), ")") : "", ": ",
             paragraph(verdict.detail),
             verdict.control ? paragraph("control: " + verdict.control->detail) : "");
}

int text_fd(const Arguments& arguments) {
  return reports_on_stdout(arguments, {"junit", "summary"}) ? STDERR_FILENO : STDOUT_FILENO;
}

Verdict verify_as_asked(const Arguments& arguments, const std::stop_token& stop,
                        verification::Kept* kept) {
  VerifyOptions options{.config = read_config_source(arguments),
                        .base = nonempty(arguments, "base"),
                        .job = nonempty(arguments, "job"),
                        .dependencies = read_dependency_options(arguments)};
  if (const auto& names = arguments.operands(1); !names.empty()) options.profile = names[0];
  options.overall_timeout = arguments.duration("overall-timeout").value_or(options.overall_timeout);
  if (arguments.has("artifacts"))
    options.artifacts = operator_path(arguments, "artifacts", LastName::followed);
  options.automatic = arguments.has("auto");
  options.control = arguments.has("control");
  options.keep_all_output = arguments.has("max-output");
  options.changes_of = nonempty(arguments, "in");
  if (kept != nullptr && arguments.has("in"))
    usage_error("--keep: with --in, the sandbox to look into is open already");
  Progress progress(text_fd(arguments));
  if (!arguments.has("json")) progress.attach(options, arguments.has("verbose"));
  Policy policy = read_policy(arguments);
  // The operator's config is shared with `run`, for which it may allow more.
  policy.mode = arguments.choice<Mode>("mode");
  policy = policy::without_network(policy);
  read_network(arguments, policy);
  if (!policy.mode && policy.max_mode == Mode::read_only) policy.mode = Mode::read_only;
  return verification::verify_and_keep(policy, options, stop, kept);
}

/// A verification's sandbox, once it has become a warm one.
struct LeftOpen {
  verification::Kept kept;
  std::optional<background::WarmSandbox> warm;
};

/// Returns its id, or nothing.
std::string leave_open(LeftOpen& left, const Arguments& arguments, Verdict& verdict) {
  if (!left.kept.sandbox) return "";
  const background::Job job{.journaling = {.id = host::new_id()},
                            .idle_timeout = WarmOptions().idle_timeout,
                            .lasting_timeout = read_lasting_timeout(arguments),
                            .env = left.kept.env};
  try {
    left.warm.emplace(left.kept.sandbox->session, job);
  } catch (const std::exception& error) {
    verdict.warnings.push_back(cat("the sandbox cannot be kept: ", error.what()));
    return "";
  }
  return job.journaling.id;
}

int verify_and_report(const Arguments& arguments, const std::stop_token& stop, LeftOpen* left) {
  const auto junit = claim_output(arguments, "junit");
  const auto markdown = claim_output(arguments, "summary");
  Verdict verdict;
  try {
    verdict = verify_as_asked(arguments, stop, left != nullptr ? &left->kept : nullptr);
  } catch (const Refusal& refusal) {
    verdict = verification::refused_verdict(refusal.reason());
  }
  const std::string id = left != nullptr ? leave_open(*left, arguments, verdict) : "";
  const auto print_json = [&] {
    document::Value value = verification::to_value(verdict);
    if (left != nullptr) value.add("kept", document::or_null(id));
    print_line(document::serialize(value));
  };
  const std::string way_in =
      id.empty()
          ? ""
          : cat("the sandbox stays open until it has been idle for 30m:\n  cordon shell --in ", id,
                '\n');
  if (!arguments.has("json")) {
    for (const std::string& warning : verdict.warnings) log::warn(warning);
  }
  write_each({[&] {
                arguments.has("json") ? print_json()
                                      : print(summary(verdict) + way_in, text_fd(arguments));
              },
              [&] { write_output(junit, junit ? to_junit(verdict) : ""); },
              [&] { write_output(markdown, markdown ? to_markdown(verdict) : ""); }});
  return exit_status(verdict);
}

int verify_main(const Arguments& arguments) {
  if (!arguments.has("keep")) return verify_and_report(arguments, stop_on_signals(), nullptr);
  Lingering lingering;
  LeftOpen left;
  const int status = verify_and_report(arguments, lingering.stop(), &left);
  if (!left.warm) return status;
  lingering.release(status);
  left.warm->serve(lingering.stop());
  return 0;
}

}  // namespace

Subcommand verify_subcommand() {
  return {
      .name = "verify",
      .summary = "run a profile of .cordon.yml: pass, fail or not_run",
      .usage = "[options] [PROFILE]",
      .description =
          "Runs the profile's commands in order, in a scratch copy and without a network,\n"
          "until one does not pass. Exits with 0 (pass), 1 (fail) or 125 (not_run: nothing\n"
          "is known about the change). With -v it shows the commands' output.\n\n"
          "  cordon verify\n"
          "  cordon verify --auto --toolchain auto\n"
          "  cordon verify --config-from origin/main --base origin/main --junit report.xml",
      .groups = with_policy_options(
          {{"Verdict",
            {json_option,
             {"junit", "FILE", "write the verdict as JUnit XML"},
             {"summary", "FILE", "write the verdict as Markdown, for a CI page"},
             {"auto", "", "use the profile that 'cordon init' would write, and no file"},
             {"control", "", "after a fail, say whether the merge base with --base fails too"},
             {"keep", "", "unless it passes, leave its sandbox open for 'cordon shell --in'"},
             {"in", "ID", "verify this sandbox's changes, in a fresh one, with the host's config"},
             {"artifacts", "DIR", "copy the profile's artifacts into DIR"},
             {"base", "GITREF",
              "tell the commands which files differ from the merge base with GITREF"},
             {"job", "ID", "label the container cordon.job=ID"},
             {"overall-timeout", "DURATION", "for all commands together (default: 30m)"}}},
           config_options(),
           dependency_options()}),
      .run = verify_main,
      .refusal_json =
          [](const Reason& reason) { return to_json(verification::refused_verdict(reason)); },
      .reports = {
          {"junit",
           [](const Reason& reason) { return to_junit(verification::refused_verdict(reason)); }},
          {"summary", [](const Reason& reason) {
             return to_markdown(verification::refused_verdict(reason));
           }}}};
}

}  // namespace cordon::cli
