#include "cli/project_options.hpp"

#include "base/host/environment.hpp"
#include "cli/options.hpp"
#include "environment/facts.hpp"
#include "policy/hosts.hpp"
#include "policy/validate.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {

OptionGroup profile_options() {
  return {
      "Profile",
      {{"profile", "NAME", "with this profile's or cell's services, variables, setup and compile"},
       max_services_option}};
}

OptionGroup config_options() {
  return {"Config",
          {{"config", "FILE", "read this file in place of .cordon.yml"},
           {"config-from", "GITREF",
            "read the config from this commit, so that a change cannot weaken it"}}};
}

OptionGroup build_options() {
  return {"Fetching packages",
          {{"base-image", "NAME", "build on this image, or on 'host'"},
           {"build-host", "HOST[:PORT]", "let the fetch read from this host too; repeatable"},
           {"build-network", "NETWORK",
            "bridge (the default), or host: the hosts that a lockfile names may be private ones"},
           {"mirror", "KIND[=URL]",
            "a package mirror, as for npm, pip, go, cargo, maven, gradle, gem, composer, nuget, "
            "conda or apt; without a URL, that of "
            "CORDON_MIRROR_KIND; repeatable"},
           {"ca-file", "FILE", "trust these certificates too while fetching"},
           {"allow-source", "", "allow Python packages whose code runs while they are fetched"},
           {"refresh", "", "fetch again, though there is a snapshot"}}};
}

OptionGroup dependency_options() {
  OptionGroup group = build_options();
  group.options.insert(
      group.options.begin(),
      {"build", "",
       "get the tools and the packages that are not there yet, in sandboxes that can "
       "only read from the registries"});
  group.options.push_back({"host-project", "DIR",
                           "borrow this project's installed dependencies, as for a git worktree"});
  group.common = {"build", "base-image"};
  return group;
}

std::string nonempty(const Arguments& arguments, std::string_view flag) {
  if (arguments.text(flag) == "") usage_error(cat("--", flag, ": the value is empty"));
  return arguments.text(flag).value_or("");
}

Policy read_verify_policy(const Arguments& arguments) {
  Policy policy = read_policy(arguments);
  // The operator's config is shared with `run`, for which it may allow more.
  policy.mode = arguments.choice<Mode>("mode");
  policy = policy::without_network(policy);
  read_network(arguments, policy);
  if (!policy.mode && policy.max_mode == Mode::read_only) policy.mode = Mode::read_only;
  return policy;
}

std::filesystem::path read_patch_path(const Arguments& arguments) {
  return arguments.text("patch") == "-" ? "/dev/stdin" : nonempty(arguments, "patch");
}

std::size_t read_jobs(const Arguments& arguments) {
  const auto jobs = arguments.count("jobs");
  if (jobs && (*jobs == 0 || *jobs > project::most_cells))
    usage_error(cat("--jobs: must be from 1 to ", project::most_cells));
  return jobs.value_or(0);
}

ConfigSource read_config_source(const Arguments& arguments) {
  return {.file = nonempty(arguments, "config"), .git_ref = nonempty(arguments, "config-from")};
}

DependencyOptions read_dependency_options(const Arguments& arguments) {
  const auto network = arguments.choice<Network>("build-network");
  if (network == Network::none)
    usage_error("--build-network: packages cannot be fetched through 'none'");
  DependencyOptions options{.build = arguments.has("build") || arguments.has("refresh"),
                            .base_image = policy::image_named(nonempty(arguments, "base-image")),
                            .host_network = network == Network::host,
                            .ca_file = nonempty(arguments, "ca-file"),
                            .allow_source = arguments.has("allow-source"),
                            .host_project = nonempty(arguments, "host-project"),
                            .refresh = arguments.has("refresh")};
  for (const std::string& mirror : arguments.all("mirror")) {
    const auto equals = mirror.find('=');
    const std::string variable = "CORDON_MIRROR_" + uppercase(mirror);
    options.mirrors[lowercase(mirror.substr(0, equals))] =
        equals == std::string::npos ? host::variable(variable.c_str()).value_or("")
                                    : mirror.substr(equals + 1);
  }
  return options;
}

environment::Plan read_plan(Policy policy, const Arguments& arguments,
                            const std::stop_token& stop) {
  policy.mode = arguments.choice<Mode>("mode").value_or(
      std::min(Mode::scratch, policy.max_mode.value_or(Mode::scratch)));
  policy.workspace = workspace::find_workspace(policy.workspace);
  policy::resolve(policy);
  if (policy.mode == Mode::danger_full_access) {
    if (arguments.has("profile")) usage_error("--profile: a profile runs only in a container");
    return {policy};
  }
  if (const auto ref = arguments.text("config-from")) policy.trusted_refs.push_back(*ref);
  return environment::plan_for_work(policy, read_dependency_options(arguments),
                                    read_config_source(arguments), arguments.text("profile"), stop);
}

}  // namespace cordon::cli
