#include "cli/first_config.hpp"

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

int init_main(const Arguments& arguments) {
  arguments.operands(0);
  const Policy policy = read_policy(arguments);
  const auto done = init::initialize(policy, stop_on_signals());
  print(paragraph(cat("wrote ", done.file, " for ", join(done.kinds, ", "))));
  print(paragraph("it needs: " + join(done.tools, ", ")));
  for (const std::string& note : done.notes) print(paragraph(note));
  return 0;
}

}  // namespace

Subcommand init_subcommand() {
  return {.name = "init",
          .summary = "write a first .cordon.yml",
          .usage = "[options]",
          .description =
              "Writes .cordon.yml for an npm, pnpm, yarn, Python, Go, Cargo, CMake, Meson, Make,\n"
              "Maven or Gradle project, and lists the tools and packages that it needs and the\n"
              "sandbox lacks. It overwrites nothing.",
          .groups = {{"Options", {workspace_option, toolchain_option}}, engine_options()},
          .run = init_main};
}

}  // namespace cordon::cli
