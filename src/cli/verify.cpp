#include <unistd.h>

#include <array>

#include "background/warm_sandbox.hpp"
#include "base/host/environment.hpp"

#include "base/model/refusal.hpp"
#include "base/os/special_files.hpp"
#include "cli/background.hpp"
#include "cli/github.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cli/verify_display.hpp"

#include "verify/cells.hpp"
#include "verify/verdict.hpp"

template <>
inline constexpr auto cordon::spellings<cordon::CacheUse> = std::array{"none", "read", "write"};

namespace cordon::cli {
namespace {

int text_fd(const Arguments& arguments) {
  return reports_on_stdout(arguments, {"junit", "summary"}) ? STDERR_FILENO : STDOUT_FILENO;
}

VerifyAllOptions read_verify_options(const Arguments& arguments) {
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
  options.ref = nonempty(arguments, "ref");
  options.patch = read_patch_path(arguments);
  options.arguments = arguments.command().value_or(std::vector<std::string>());
  if (arguments.has("keep") && (arguments.has("ref") || arguments.has("patch")))
    usage_error("--keep: it needs a checkout, so leave out --ref and --patch");
  options.cache = arguments.choice<CacheUse>("cache").value_or(CacheUse::none);
  options.cache_project = nonempty(arguments, "cache-project");
  if (arguments.has("keep") && arguments.has("in"))
    usage_error("--keep: with --in, the sandbox to look into is open already");
  if (arguments.has("all") && options.profile) usage_error("--all: leave out the profile's name");
  return {.each = options, .jobs = read_jobs(arguments)};
}

struct Verified {
  verification::Outcome outcome;
  bool was_shown = false;  ///< Each cell's own verdict.
};

Verified verify_as_asked(const Arguments& arguments, const std::stop_token& stop,
                         verification::Kept* kept) {
  VerifyAllOptions options = read_verify_options(arguments);
  std::optional<VerifyDisplay> display;
  if (!arguments.has("json"))
    display.emplace(options, text_fd(arguments), arguments.has("verbose"),
                    command_to_run_again(arguments));
  const Policy policy = read_verify_policy(arguments);
  os::raise_open_files_limit();  // Each cell and each service takes two dozen.
  using verification::Scope;
  const Scope scope = arguments.has("all") ? Scope::all_profiles : Scope::one_profile;
  return {verification::verify_cells(policy, options, scope, stop, kept),
          display && display->has_cells()};
}

/// A verification's sandbox, once it has become a warm one.
struct LeftOpen {
  verification::Kept kept;
  std::optional<background::WarmSandbox> warm;
};

/// Returns its id, or nothing.
std::string leave_open(LeftOpen& left, const Arguments& arguments, Verdict& verdict) {
  if (!left.kept) return "";
  const background::Job job{.plan = left.kept->plan,
                            .journaling = {.id = host::new_id()},
                            .idle_timeout = WarmOptions().idle_timeout,
                            .lasting_timeout = read_lasting_timeout(arguments),
                            .env = left.kept->env()};
  try {
    left.warm.emplace(*left.kept, job);
  } catch (const std::exception& error) {
    verdict.warnings.push_back(cat("the sandbox cannot be kept: ", error.what()));
    return "";
  }
  return job.journaling.id;
}

int verify_and_report(const Arguments& arguments, const std::stop_token& stop, LeftOpen* left) {
  const auto junit = claim_output(arguments, "junit");
  const auto markdown = claim_output(arguments, "summary");
  const GitHubStep step(arguments, text_fd(arguments));
  Verified done{{.is_single = !arguments.has("all")}};
  Verdicts& all = done.outcome.verdicts;
  try {
    done = verify_as_asked(arguments, stop, left != nullptr ? &left->kept : nullptr);
  } catch (const Refusal& refusal) {
    all.runs = {verification::refused_verdict(refusal.reason())};
  }
  const bool is_single = done.outcome.is_single;
  Verdict& first = all.runs.at(0);
  const std::string id = left != nullptr ? leave_open(*left, arguments, first) : "";
  const auto print_as_json = [&] {
    document::Value value = is_single ? verification::to_value(first) : verification::to_value(all);
    if (is_single && left != nullptr) value.add("kept", document::or_null(id));
    verification::write_json(value, std::span(all.runs).first(is_single ? 1 : all.runs.size()),
                             [](std::string_view piece) { print(piece); });
    print("\n");
  };
  const auto print_text = [&] {
    print_rest(all, done.was_shown, command_to_run_again(arguments), text_fd(arguments));
    if (id.empty()) return;
    print(cat("the sandbox stays open until it has been idle for 30m:\n  cordon shell --in ", id,
              '\n'),
          text_fd(arguments));
  };
  const auto as_markdown = [&] { return is_single ? to_markdown(first) : to_markdown(all); };
  write_each({[&] { arguments.has("json") ? print_as_json() : print_text(); },
              [&] {
                if (junit) write_output(junit, is_single ? to_junit(first) : to_junit(all));
              },
              [&] {
                if (markdown) write_output(markdown, as_markdown());
              },
              [&] { step.report(all, as_markdown); }});
  return exit_status(all);
}

int verify_main(const Arguments& arguments) {
  if (!arguments.has("keep")) return verify_and_report(arguments, stop_on_signals(), nullptr);
  Lingering lingering;
  LeftOpen left;
  const int status = verify_and_report(arguments, lingering.stop(), &left);
  if (!left.warm) return status;
  lingering.release(status);
  if (::chdir("/") != 0) os::throw_errno("chdir");
  left.warm->serve(lingering.stop());
  return 0;
}

}  // namespace

Subcommand verify_subcommand() {
  return {
      .name = "verify",
      .summary = "run a profile of .cordon.yml: pass, fail or not_run",
      .usage = "[options] [PROFILE | CELL] [-- ARGS]",
      .description =
          "Runs the profile's commands in order, in a scratch copy and without a network,\n"
          "until one does not pass. Exits with 0 (pass), 1 (fail) or 125 (not_run: nothing\n"
          "is known about the change). With -v it shows the commands' output. ARGS go to the\n"
          "last command, to choose tests.\n\n"
          "  cordon verify\n"
          "  cordon verify --toolchain auto\n"
          "  cordon verify --all --build\n"
          "  cordon verify --ref origin/feature -- -k test_login\n"
          "  cordon verify --config-from origin/main --base origin/main --junit report.xml",
      .groups = with_policy_options(
          {{"Verdict",
            {json_option,
             {"junit", "FILE", "write the verdict as JUnit XML"},
             {"summary", "FILE", "write the verdict as Markdown, for a CI page"},
             {"all", "", "run every profile and every cell of a matrix, each in its own sandbox"},
             {"jobs", "N", "how many cells run at once (default: by the cores and the memory)",
              'j'},
             {"auto", "", "use the profile that 'cordon init' would write, and no file"},
             {"control", "", "after a fail, say whether the merge base with --base fails too"},
             {"keep", "", "unless it passes, leave its sandbox open for 'cordon shell --in'"},
             {"in", "ID", "verify this sandbox's changes, in a fresh one, with the host's config"},
             {"ref", "GITREF", "verify this commit, with no checkout"},
             patch_option,
             {"artifacts", "DIR", "copy the profile's artifacts into DIR"},
             {"base", "GITREF",
              "tell the commands which files differ from the merge base with GITREF"},
             {"cache", "USE",
              "read: start with the profile's cache folders; write: also save them after a pass"},
             {"cache-project", "NAME", "whose caches those are (default: the workspace's path)"},
             max_services_option,
             {"job", "ID", "label the container cordon.job=ID"},
             {"overall-timeout", "DURATION", "for all commands of a cell together (default: 30m)"}},
            {"json", "junit", "summary", "all", "ref", "patch", "base", "control", "keep"}},
           config_options(),
           dependency_options()}),
      .takes_command = true,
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
