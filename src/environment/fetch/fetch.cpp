#include "environment/fetch/fetch.hpp"

#include "base/host/log.hpp"
#include "ecosystems/failures.hpp"
#include "environment/fetch/mirrors.hpp"

#include <chrono>
#include "ecosystems/test_settings.hpp"
#include "git/command.hpp"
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

constexpr std::chrono::milliseconds longest_scripts = std::chrono::hours(1);

std::string packages_of(const Recipe& recipe) {
  return cat("the packages of ", recipe.name,
             recipe.folder.empty() ? "" : " in " + quote(recipe.folder));
}

bool follows_ci(const Plan& plan) {
  return !plan.config.tools_of_ci.value_or(std::vector<project::Tool>()).empty();
}

/// The first of the month after its commit's, once that is a month ago. A later release of a
/// package that no file pins would fail an old commit that was sound.
std::string day_after_commit(const Plan& plan) {
  namespace time = std::chrono;
  const auto repository = git::open_enclosing(plan.own_checkout());
  const auto seconds =
      repository ? to_number<int>(git::answer_of(
                       *repository,
                       {"log", "-1", "--no-show-signature", "--format=%ct", plan.commit, "--"}, {}))
                 : std::nullopt;
  if (!seconds) return "";
  const time::year_month_day made(
      time::floor<time::days>(time::sys_seconds(time::seconds(*seconds))));
  const time::year_month_day limit = (made.year() / made.month() + time::months(1)) / 1;
  if (time::sys_days(limit) + time::months(1) > time::system_clock::now()) return "";
  const unsigned month{limit.month()};
  return cat(static_cast<int>(limit.year()), month < 10 ? "-0" : "-", month, "-01");
}

/// An entry of the store that only one fetch needs.
struct Interim {
  std::string key;
  ~Interim() { store::remove(key); }
};

Provided with_inputs(Provided workplace, const Recipe& recipe) {
  policy::Additions& additions = workplace.additions;
  additions.packages.value().inputs = recipe.inputs;
  additions.path_front.insert(additions.path_front.begin(), recipe.use.path.begin(),
                              recipe.use.path.end());
  return workplace;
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
  Recipe plain = recipe;
  for (auto& [path, content] : plain.inputs)
    content = ecosystems::without_test_settings(path, content);
  return content_hash(protocol::encode(plain));
}

Fetch::Fetch(const Plan& plan, const Recipe& recipe, const Base& base)
    : plan_(plan), recipe_(recipe), base_(base), provided_(with_inputs(base.workplace, recipe)) {
  provided_.additions.env.merge(fetch_variables(plan.dependencies));
  if (follows_ci(plan) && !recipe.date_variable.empty()) before_ = day_after_commit(plan);
  if (follows_ci(plan) && !recipe.date_variable.empty())
    provided_.additions.env["CORDON_MAY_LACK"] = "1";
  let_read(provided_, plan, {"registries"});
  grant_locked_hosts();
}

std::string Fetch::key() const {
  const policy::Additions& additions = provided_.additions;
  return store::key_of("layer",
                       cat(identity_of(recipe_), base_.name, '\n', base_.stamp(recipe_.programs),
                           join(base_.tool_keys, " "), protocol::encode(additions.env),
                           protocol::encode(additions.grants), before_));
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
  if (before_.empty()) return run_with(recipe_.fetch_env, stop);
  try {
    Environment env = recipe_.fetch_env;
    env[recipe_.date_variable] = before_;
    log::info(cat("HEAD is old, so taking no package that is newer than ", before_));
    return run_with(env, stop);
  } catch (const NotRun& failure) {
    if (failure.basis() != Basis::sandbox_image_build_failed) throw;
  }
  log::info("that failed, so taking the newest");
  return run_with(recipe_.fetch_env, stop);
}

store::Entry Fetch::run_with(const Environment& env, const std::stop_token& stop) const {
  const DependencyOptions& options = plan_.dependencies;
  const std::string step = "fetching " + packages_of(recipe_);
  Errand errand(provided_, options, stop);
  errand.may_be_refused = recipe_.needs_no_refused_host;
  require_programs(errand, stop);
  log::info(step);
  const auto hint = [&](std::string_view output) {
    return ecosystems::explain_failure(recipe_.name, output, options.allow_source);
  };
  for (const std::string& command : recipe_.commands)
    errand.run(step, request_for(command, env), hint);
  const Recipe::Scripts& scripts = recipe_.scripts;
  if (scripts.commands.empty() ||
      errand.run(step, request_for(scripts.are_needed + " && echo yes || true")).empty())
    return keep(errand, key(), recipe_.use);

  return with_scripts_run(errand, stop);
}

Request Fetch::request_for(const std::string& command, const Environment& env) const {
  Request request = shell(command);
  request.workdir = recipe_.folder;
  request.env = env;
  request.env.insert(recipe_.use.env.begin(), recipe_.use.env.end());
  return request;
}

store::Entry Fetch::with_scripts_run(Errand& fetcher, const std::stop_token& stop) const {
  const Interim interim{key() + "-interim"};
  const store::Entry fetched = keep(fetcher, interim.key, recipe_.use);
  fetcher.finish();
  // The base's workplace has no grant, and none of the fetch's variables.
  Provided offline = with_inputs(base_.workplace, recipe_);
  // Yarn refuses settings that name a variable which is not set at all.
  for (const policy::Secret& secret : policy::secrets_of(offline.policy))
    offline.additions.env[secret.name] = "";
  offline.policy.secrets.clear();
  offline.additions.packages.value().layers.push_back(
      {fetched.path, protocol::decode<StoredLayer>(fetched.description).bytes});
  Errand errand(offline, plan_.dependencies, stop);
  const std::string step = "running the install scripts of " + packages_of(recipe_);
  log::info(step);
  try {
    if (!recipe_.scripts.before.empty()) errand.run(step, request_for(recipe_.scripts.before));
    for (const std::string& command : recipe_.scripts.commands) {
      Request request = request_for(command);
      request.timeout = std::min(plan_.policy.limits.timeout, longest_scripts);
      errand.run(step, request);
    }
  } catch (const NotRun& failure) {
    if (failure.basis() != Basis::sandbox_image_build_failed) throw;
    log::info("they failed without the repository's files, and so will run in each sandbox");
    ecosystems::Use use = recipe_.use;
    use.install = recipe_.scripts.commands;
    append(use.install, recipe_.use.install);
    Errand untouched(offline, plan_.dependencies, stop);
    return keep(untouched, key(), use);
  }
  return keep(errand, key(), recipe_.use);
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

store::Entry Fetch::keep(Errand& errand, const std::string& name,
                         const ecosystems::Use& use) const {
  std::vector<std::string> patterns{"cordon-deps/*"};
  append(patterns, recipe_.kept);
  StoredLayer layer{recipe_.name, recipe_.folder, use};
  store::Writer writer;
  layer.bytes = errand.keep(
      patterns,
      {recipe_.home.substr(1) + "/.cache", sent_tools, "workspace/.git", "home/cordon/.gitconfig",
       policy::trusted_pem, policy::trusted_for_java, policy::trusted_by_system},
      writer);
  return writer.commit(name, protocol::encode(layer), plan_.policy.snapshot_limit);
}

}  // namespace cordon::environment
