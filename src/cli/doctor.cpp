#include "cli/doctor/examination.hpp"

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

int doctor_main(const Arguments& arguments) {
  arguments.operands(0);
  const Policy policy = read_policy(arguments);
  const doctor::Report report = doctor::examine(policy, stop_on_signals());
  print(arguments.has("json") ? to_json(report) + '\n' : to_text(report));
  return report.ok() ? 0 : 1;
}

}  // namespace

Subcommand doctor_subcommand() {
  return {
      .name = "doctor",
      .summary = "check the engines, and test each promise in a real sandbox",
      .usage = "[options]",
      .description =
          "Reports each engine's version, rootless state and cgroups, then tests the\n"
          "sandbox live and names a fix for each failure. Exits with 1 if no engine is\n"
          "usable, or if a test fails.",
      .groups = {{"Options",
                  {json_option,
                   {"mode", "MODE", "test in read-only (the default) or scratch"},
                   {"network", "NETWORK", "also start a sandbox with this network: bridge or host"},
                   {"require-full", "", "count a limit that is not in force as a failure"}}},
                 engine_options()},
      .run = doctor_main,
      .refusal_json = [](const Reason& reason) {
        return to_json(doctor::Report{.refusal = reason});
      }};
}

}  // namespace cordon::cli
