#include "environment/fetch/fetch.hpp"

#include "base/host/log.hpp"

#include "environment/fetch/mirrors.hpp"

#include "policy/hosts.hpp"
#include "policy/proxy.hpp"
#include "policy/validate.hpp"
#include "preflight/advice.hpp"
#include "project/not_run.hpp"

namespace cordon::environment {
namespace {

using ecosystems::Recipe;
using policy::Grant;
using project::NotRun;

/// Nothing here may ask a question, or send what the gateway would refuse.
Environment fetch_variables(const DependencyOptions& options) {
  Environment env{{"CI", "1"}, {"GIT_TERMINAL_PROMPT", "0"}};
  for (const ecosystems::Ecosystem* one : ecosystems::all()) {
    env.insert(one->fetch_env.begin(), one->fetch_env.end());
    if (!options.allow_source) env.insert(one->without_source.begin(), one->without_source.end());
  }
  // Lockfiles name public repositories by their SSH address too.
  int count = 0;
  for (const char* host : {"github.com", "gitlab.com", "bitbucket.org"}) {
    for (const std::string& start : {cat("ssh://git@", host, "/"), cat("git@", host, ":")}) {
      env[cat("GIT_CONFIG_KEY_", count)] = cat("url.https://", host, "/.insteadOf");
      env[cat("GIT_CONFIG_VALUE_", count++)] = start;
    }
  }
  env["GIT_CONFIG_COUNT"] = cat(count);
  return env;
}

}  // namespace

void validate(const DependencyOptions& options) {
  const auto refuse = [](const std::string& message) {
    throw Refusal(Code::invalid_request, message, "correct that option");
  };
  if (!options.base_image.empty()) {
    if (const auto problem = policy::image_name_problem(options.base_image))
      refuse("base-image: " + *problem);
  }
  validate_mirrors(options);
  if (!options.ca_file.empty() && !std::filesystem::is_regular_file(options.ca_file))
    refuse(cat("ca-file: ", quote(options.ca_file.native()), " is not a file"));
}

std::string identity_of(const Recipe& recipe) {
  return content_hash(protocol::encode(recipe));
}

Fetch::Fetch(const Plan& plan, const Recipe& recipe, const Base& base)
    : plan_(plan), recipe_(recipe), base_(base), provided_(base.workplace) {
  policy::Additions& additions = provided_.additions;
  additions.env.merge(fetch_variables(plan.dependencies));
  additions.packages.value().inputs = recipe.inputs;
  additions.path_front.insert(additions.path_front.begin(), recipe.use.path.begin(),
                              recipe.use.path.end());
  let_read(provided_, plan, {"registries"});
  grant_locked_hosts();
}

std::string Fetch::key() const {
  const policy::Additions& additions = provided_.additions;
  return store::key_of("layer",
                       cat(identity_of(recipe_), base_.name, '\n', base_.stamp(recipe_.programs),
                           join(base_.tool_keys, " "), protocol::encode(additions.env),
                           protocol::encode(additions.grants)));
}

void Fetch::grant_locked_hosts() {
  const DependencyOptions& options = plan_.dependencies;
  std::vector<Grant>& grants = provided_.additions.grants;
  // Code could use such a host to reach whatever it likes.
  const ecosystems::Ecosystem* ecosystem = ecosystems::named(recipe_.name);
  if (!recipe_.runs_no_code || (options.allow_source && !ecosystem->without_source.empty())) return;
  for (const std::string& url : recipe_.locked_urls) {
    const auto named = destination_of(url);
    if (!named || policy::find_grant(grants, *named) != nullptr || grants.size() > 1200) continue;
    grants.push_back(
        {.host = named->host, .port = named->port, .is_public_only = !options.host_network});
  }
}

store::Entry Fetch::run(const std::stop_token& stop) const {
  const DependencyOptions& options = plan_.dependencies;
  if (!recipe_.needs_source.empty() && !options.allow_source)
    throw NotRun(Basis::sandbox_image_build_failed,
                 cat(recipe_.needs_source,
                     " could run code while it is fetched; pass --allow-source to allow that"));
  const std::string step = cat("fetching the packages of ", recipe_.name,
                               recipe_.folder.empty() ? "" : " in " + quote(recipe_.folder));
  Errand errand(provided_, options, stop);
  require_programs(errand, stop);
  log::info(step);
  for (const std::string& command : recipe_.commands) {
    Request request = shell(command);
    request.workdir = recipe_.folder;
    request.env = recipe_.fetch_env;
    request.env.insert(recipe_.use.env.begin(), recipe_.use.env.end());
    errand.run(step, request, [&](std::string_view output) {
      return !options.allow_source &&
                     contains_any(output, {"No matching distribution", "--no-build"})
                 ? "If that package has no wheel, pass --allow-source"
                 : "";
    });
  }
  return keep(errand);
}

void Fetch::require_programs(Errand& errand, const std::stop_token& stop) const {
  const std::string absent =
      errand.run("the fetch",
                 script_with(R"(for name; do command -v "$name" > /dev/null || echo "$name"; done)",
                             recipe_.programs));
  const std::string program = absent.substr(0, absent.find('\n'));
  if (program.empty()) return;
  const std::string problem =
      cat("the fetch needs ", quote(program), ", which ", base_.name, " lacks");
  throw NotRun(Basis::tool_missing,
               base_.name == policy::host_image
                   ? replace_all(preflight::Adviser(provided_.policy, provided_.additions,
                                                    plan_.files(), stop)
                                     .explain({.problem = problem, .program = program}),
                                 "--image", "--base-image")
                   : problem + "; pass --base-image with an image that has it");
}

store::Entry Fetch::keep(Errand& errand) const {
  std::vector<std::string> patterns{"cordon-deps/*"};
  append(patterns, recipe_.kept);
  StoredLayer layer{recipe_.name, recipe_.folder, recipe_.use};
  store::Writer writer;
  layer.bytes = errand.keep(
      patterns,
      {recipe_.home.substr(1) + "/.cache", sent_tools, "workspace/.git", "home/cordon/.gitconfig",
       policy::trusted_pem, policy::trusted_for_java, policy::trusted_by_system},
      writer);
  return writer.commit(key(), protocol::encode(layer), plan_.policy.snapshot_limit);
}

}  // namespace cordon::environment
