#include "base/host/log.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "environment/facts.hpp"
#include "environment/fetch/inventory.hpp"
#include "environment/fetch/snapshots.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"

namespace cordon::cli {
namespace {

environment::Plan plan_of(const Policy& operators, const Arguments& arguments,
                          const std::stop_token& stop) {
  const Policy policy = project::sandboxed_policy(operators, Mode::read_only);
  return environment::plan_project(policy, read_dependency_options(arguments),
                                   project::load_config(policy, {}, stop));
}

int build(const Arguments& arguments, const Policy& policy) {
  const auto stop = stop_on_signals();
  std::optional<environment::Snapshot> built;
  std::string detail = environment::nothing_to_fetch;
  try {
    const environment::Plan plan = plan_of(policy, arguments, stop);
    built = environment::Snapshots(plan, stop).build();
    for (const std::string& warning : built->warnings) log::warn(warning);
    if (built->name.empty()) built.reset();
    if (built) detail = built->is_new ? "it was built" : "it is up to date, and nothing was built";
  } catch (const project::NotRun& failure) {
    detail = failure.what();
  } catch (const document::Invalid& failure) {
    detail = failure.what();
  }
  if (arguments.has("json")) {
    print_json({{"image", built ? document::Value(built->name) : nullptr},
                {"built", built && built->is_new},
                {"detail", detail}});
  } else {
    for (const auto line : split(detail, '\n')) log::info(line);
    if (built) print_line(built->name);
  }
  return built ? 0 : 125;
}

void show(const std::vector<environment::OwnImage>& images, bool as_json) {
  std::vector<std::vector<std::string>> rows{{"NAME", "KIND", "ID", "SIZE", "CREATED"}};
  document::Value list = document::array();
  for (const environment::OwnImage& image : images) {
    rows.push_back({image.name, image.kind, image.id, image.size, image.created});
    list.push(document::object({{"name", image.name},
                                {"kind", image.kind},
                                {"id", image.id},
                                {"size", image.size},
                                {"created", image.created}}));
  }
  if (!as_json) return print(table(rows));
  print_json({{"images", list}});
}

int image_main(const Arguments& arguments) {
  const std::string action = join(arguments.operands(1), "");
  if (!is_one_of(action, {"build", "ls", "prune"}))
    usage_error("'cordon image' takes build, ls or prune");
  const Policy policy = read_policy(arguments);
  if (action == "build") return build(arguments, policy);
  const auto stop = stop_on_signals();
  std::vector<std::string> keep;
  if (action == "prune" && !arguments.has("all"))
    succeeds(
        [&] { keep = {environment::Snapshots(plan_of(policy, arguments, stop), stop).prefix()}; });
  show(
      action == "ls" ? environment::list_own(policy, stop) : environment::prune(policy, keep, stop),
      arguments.has("json"));
  return 0;
}

}  // namespace

Subcommand image_subcommand() {
  return {.name = "image",
          .summary = "build, list or prune snapshots of packages, and Cordon's own images",
          .usage = "(build | ls | prune) [options]",
          .description =
              "build  fetches this repository's dependencies in a sandbox, keeps them as a\n"
              "       snapshot and prints its name. 'verify' and 'check' then use it.\n"
              "ls     lists the snapshots and the images that Cordon has made.\n"
              "prune  removes those that no container uses, except this repository's\n"
              "       snapshots, and lists what it removed.",
          .groups = {{"Options",
                      {json_option,
                       engine_option,
                       workspace_option,
                       toolchain_option,
                       {"pull", "WHEN",
                        "for a base that the config names: never (the default) or missing"},
                       {"all", "", "prune this repository's snapshots too"}}},
                     build_options()},
          .run = image_main,
          .executes = false};
}

}  // namespace cordon::cli
