#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "deps/inventory.hpp"
#include "document/documents.hpp"
#include "environment/provision.hpp"
#include "host/log.hpp"
#include "project/not_run.hpp"

namespace cordon::cli {
namespace {

int build(const Arguments& arguments, const Policy& policy) {
  const DependencyOptions options = read_dependency_options(arguments);
  std::optional<deps::Built> built;
  std::string detail =
      "there is no package-lock.json, requirements.txt, go.mod or Cargo.lock to build from";
  try {
    built = environment::build_for(policy, options, stop_on_signals());
    if (built)
      detail = built->was_present ? "it is up to date, and nothing was built" : "it was built";
  } catch (const project::NotRun& failure) {
    detail = failure.what();
  } catch (const document::Invalid& failure) {
    detail = failure.what();
  }
  if (arguments.has("json")) {
    print_line(document::serialize(
        document::object({{"schema", document::schema_version},
                          {"image", built ? document::Value(built->name) : nullptr},
                          {"built", built && !built->was_present},
                          {"detail", detail}})));
  } else {
    for (const auto line : split(detail, '\n')) log::info(line);
    if (built) print_line(built->name);
  }
  return built ? 0 : 125;
}

void show(const std::vector<deps::OwnImage>& images, bool as_json) {
  std::vector<std::vector<std::string>> rows{{"NAME", "KIND", "ID", "SIZE", "CREATED"}};
  document::Value list = document::array();
  for (const deps::OwnImage& image : images) {
    rows.push_back({image.name, image.kind, image.id, image.size, image.created});
    list.push(document::object({{"name", image.name},
                                {"kind", image.kind},
                                {"id", image.id},
                                {"size", image.size},
                                {"created", image.created}}));
  }
  if (!as_json) return print(table(rows));
  print_line(document::serialize(
      document::object({{"schema", document::schema_version}, {"images", list}})));
}

int image_main(const Arguments& arguments) {
  const std::string action = join(arguments.operands(1), "");
  if (!is_one_of(action, {"build", "ls", "prune"}))
    usage_error("'cordon image' takes build, ls or prune");
  const Policy policy = read_policy(arguments);
  if (action == "build") return build(arguments, policy);
  const auto stop = stop_on_signals();
  const auto keep = action == "ls" || arguments.has("all")
                        ? std::nullopt
                        : environment::current_prefix(policy, stop);
  environment::with_engine(policy, stop, [&](const auto& engine) {
    show(action == "ls" ? deps::list_images(engine, stop) : deps::prune_images(engine, keep, stop),
         arguments.has("json"));
  });
  return 0;
}

}  // namespace

Subcommand image_subcommand() {
  return {.name = "image",
          .summary = "build, list or prune the images that Cordon makes",
          .usage = "(build | ls | prune) [options]",
          .description =
              "build  makes the image of this repository's dependencies, with the network, and\n"
              "       prints its name. 'verify' and 'check' then use it.\n"
              "ls     lists the images that Cordon has made.\n"
              "prune  removes those that no container uses, except this repository's\n"
              "       dependency image, and lists what it removed.",
          .groups = {{"Options",
                      {json_option,
                       engine_option,
                       workspace_option,
                       {"all", "", "prune this repository's dependency image too"}}},
                     build_options()},
          .run = image_main,
          .executes = false};
}

}  // namespace cordon::cli
