#include <array>
#include <utility>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "host/log.hpp"
#include "model/refusal.hpp"
#include "text/units.hpp"
#include "verify/verdict.hpp"

namespace cordon::cli {
namespace {

/// Shows a line for each command as it starts and ends and, with -v, its output.
class Progress {
 public:
  void attach(VerifyOptions& options, bool show_output) {
    options.on_command = [](std::size_t number, std::size_t total, const std::string& command) {
      show(cat("[", number, "/", total, "] ", paragraph(trim(command))));
    };
    options.on_result = [this](const CommandResult& done) {
      for (std::string& line : partial_) show(quoted_lines(std::exchange(line, {})));
      const Result& result = done.result;
      show(cat("      ",
               result.succeeded() ? coloured(Colour::green, "passed")
                                  : coloured(Colour::red, printable(describe(result.ending))),
               " (", format_duration(result.duration), ")\n"));
    };
    if (!show_output) return;
    options.on_output = [this](Stream stream, std::string_view bytes) {
      std::string& line = partial_.at(static_cast<std::size_t>(stream));
      line += bytes;
      const std::size_t whole = line.size() > 65536 ? line.size() : line.rfind('\n') + 1;
      show(quoted_lines(line.substr(0, whole)));
      line.erase(0, whole);
    };
  }

 private:
  /// A stdout that fails must not change the verdict. The summary will report it.
  static void show(const std::string& text) {
    try {
      print(text);
    } catch (const OutputFailure& failure) {
      log::debug(failure.what());
    }
  }

  std::array<std::string, 2> partial_;
};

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
  const Colour colour = std::array{Colour::green, Colour::red, Colour::yellow}.at(
      static_cast<std::size_t>(verdict.status));
  return cat(text, coloured(colour, to_string(verdict.status)),
             verdict.basis ? cat(" (", to_string(*verdict.basis), ")") : "", ": ",
             paragraph(verdict.detail));
}

Verdict verify_as_asked(const Arguments& arguments) {
  VerifyOptions options{.config = read_config_source(arguments),
                        .base = nonempty(arguments, "base"),
                        .job = nonempty(arguments, "job"),
                        .dependencies = read_dependency_options(arguments)};
  if (const auto& names = arguments.operands(1); !names.empty()) options.profile = names[0];
  options.overall_timeout = arguments.duration("overall-timeout").value_or(options.overall_timeout);
  if (arguments.has("artifacts"))
    options.artifacts = operator_path(arguments, "artifacts", LastName::followed);
  Progress progress;
  if (!arguments.has("json")) progress.attach(options, arguments.has("verbose"));
  const Policy policy = read_policy(arguments);
  return verify(policy, options, stop_on_signals());
}

int verify_main(const Arguments& arguments) {
  const auto junit = claim_output(arguments, "junit");
  Verdict verdict;
  try {
    verdict = verify_as_asked(arguments);
  } catch (const Refusal& refusal) {
    verdict = verification::refused_verdict(refusal.reason());
  }
  if (!arguments.has("json")) {
    for (const std::string& warning : verdict.warnings) log::warn(warning);
  }
  print(arguments.has("json") ? to_json(verdict) + '\n' : summary(verdict));
  if (junit) write_output(junit, to_junit(verdict));
  return exit_status(verdict);
}

}  // namespace

Subcommand verify_subcommand() {
  return {.name = "verify",
          .summary = "run a profile of .cordon.yml: pass, fail or not_run",
          .usage = "[options] [PROFILE]",
          .description =
              "Runs the profile's commands in order, in a scratch copy and without a network,\n"
              "until one does not pass. Exits with 0 (pass), 1 (fail) or 125 (not_run: nothing\n"
              "is known about the change). With -v it shows the commands' output.\n\n"
              "  cordon verify\n"
              "  cordon verify --config-from origin/main --base origin/main --junit report.xml",
          .groups = with_policy_options(
              {{"Verdict",
                {json_option,
                 {"junit", "FILE", "write the verdict as JUnit XML"},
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
          .report_option = "junit",
          .refusal_report =
              [](const Reason& reason) { return to_junit(verification::refused_verdict(reason)); }};
}

}  // namespace cordon::cli
