#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "check/report.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

CheckReport check_as_asked(const Arguments& arguments) {
  arguments.operands(0);
  CheckOptions options{.env_name = arguments.text("env-name").value_or(""),
                       .config = read_config_source(arguments),
                       .dependencies = read_dependency_options(arguments),
                       .overall_timeout = arguments.duration("overall-timeout")};
  Policy policy = read_policy(arguments);
  // Only the flag gives checks a copy, which a daemon that cannot see the workspace needs.
  policy.mode = arguments.choice<Mode>("mode");
  if (policy.mode == Mode::workspace_write)
    usage_error("--mode: checks never write to the workspace");
  os::Fd file;
  if (arguments.text("input") == "-") {
    options.input = Descriptor{STDIN_FILENO};
  } else if (arguments.has("input")) {
    const auto path = operator_path(arguments, "input", LastName::followed);
    file.reset(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
      usage_error(cat("--input: cannot read ", quote(path.native()), ": ", os::error_text(errno)));
    options.input = Descriptor{file.get()};
  }
  return check(policy, options, stop_on_signals());
}

std::string summary(const CheckReport& report) {
  std::string text;
  for (const Diagnostic& diagnostic : report.diagnostics)
    text += printable(checking::one_line(diagnostic)) + '\n';
  const Colour colour = std::array{Colour::green, Colour::red, Colour::red, Colour::yellow}.at(
      static_cast<std::size_t>(report.status));
  return cat(text, coloured(colour, to_string(report.status)), ": ", paragraph(report.detail));
}

int check_main(const Arguments& arguments) {
  const auto sarif = claim_output(arguments, "sarif");
  CheckReport report;
  try {
    report = check_as_asked(arguments);
  } catch (const Refusal& refusal) {
    report = checking::refused_report(refusal.reason());
  }
  if (!arguments.has("json")) {
    for (const std::string& warning : report.warnings) log::warn(warning);
  }
  const int text_fd = reports_on_stdout(arguments, {"sarif"}) ? STDERR_FILENO : STDOUT_FILENO;
  write_each({[&] {
                arguments.has("json") ? print_line(to_json(report))
                                      : print(summary(report), text_fd);
              },
              [&] { write_output(sarif, sarif ? to_sarif(report) + '\n' : ""); }});
  return exit_status(report);
}

}  // namespace

Subcommand check_subcommand() {
  auto groups = with_policy_options(
      {{"Input and output",
        {{"input", "FILE", "give each check this on its stdin; - is stdin"},
         {"env-name", "NAME", "the value of CORDON_ENV"},
         {"overall-timeout", "DURATION", "for all checks together (default: none)"},
         json_option,
         {"sarif", "FILE", "write the diagnostics as SARIF 2.1.0"}}},
       config_options(),
       dependency_options()});
  for (OptionGroup& group : groups) {
    std::erase_if(group.options, [](const Option& option) {
      return is_one_of(option.name,
                       {"network", "allow-host", "allow-read", "publish", "env", "mount-rw"});
    });
    for (Option& option : group.options) {
      if (option.name == "mode")
        option.help = "read-only (the default), or scratch (a writable copy)";
    }
  }
  return {.name = "check",
          .summary = "run the project's policy checks, and get diagnostics as data",
          .usage = "[options]",
          .description =
              "Runs the checks of .cordon.yml in order, read-only and without a network. Exits\n"
              "with 0 (pass), 1 (fail), 2 (a check gave no valid answer) or 125 (not_run).\n\n"
              "  cordon check --input plan.json --env-name production --sarif checks.sarif",
          .groups = groups,
          .run = check_main,
          .refusal_json =
              [](const Reason& reason) { return to_json(checking::refused_report(reason)); },
          .reports = {{"sarif", [](const Reason& reason) {
                         return to_sarif(checking::refused_report(reason)) + '\n';
                       }}}};
}

}  // namespace cordon::cli
