#include "environment/fetch/fetch.hpp"

#include "base/host/capture.hpp"
#include "base/host/log.hpp"
#include "base/text/colour.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "environment/fetch/mirrors.hpp"
#include "policy/proxy.hpp"
#include "policy/validate.hpp"
#include "preflight/advice.hpp"
#include "project/not_run.hpp"
#include "sandbox/fetch.hpp"

namespace cordon::environment {
namespace {

using ecosystems::Recipe;
using policy::Grant;
using project::NotRun;

/// Nothing here may ask a question, or send what the gateway would refuse.
Environment fetch_variables(const DependencyOptions& options) {
  Environment env{{"CI", "1"},
                  {"npm_config_fund", "false"},
                  {"npm_config_update_notifier", "false"},
                  {"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
                  {"PIP_NO_INPUT", "1"},
                  {"GIT_TERMINAL_PROMPT", "0"}};
  if (!options.allow_source) {
    env["PIP_ONLY_BINARY"] = env["POETRY_INSTALLER_ONLY_BINARY"] = ":all:";
    env["UV_NO_BUILD"] = "1";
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

Policy policy_for_fetch(const Policy& given, const std::string& image) {
  Policy policy{.engine = given.engine,
                .oci_runtime = given.oci_runtime,
                .image = image,
                .pull = given.pull,
                .workspace = given.workspace,
                .mode = Mode::scratch,
                .user = given.user,
                .labels = given.labels,
                .hide = given.hide,
                .toolchains = given.toolchains,
                .limits = given.limits,
                .require_full = given.require_full,
                .auto_toolchains = given.auto_toolchains,
                .snapshot_limit = given.snapshot_limit,
                .kubernetes = given.kubernetes};
  policy.limits.timeout = std::chrono::hours(1);
  policy.limits.kill_after_output.reset();
  return policy;
}

/// The host image's ID says nothing of the programs that it shows.
std::string stamp_of_programs(const Supplies& supplies, const std::vector<Recipe>& recipes) {
  std::string stamp;
  for (const Recipe& recipe : recipes) {
    for (const std::string& program : recipe.programs) {
      const auto path = find_in_host_image(supplies, program).value_or("");
      const auto status = host::status_of(path);
      if (status) stamp += cat(path, ' ', status->st_size, ' ', status->st_mtime, '\n');
    }
  }
  return content_hash(stamp);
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

Fetch::Fetch(const Policy& policy, std::vector<Recipe> recipes, const DependencyOptions& options,
             const std::string& base, const std::string& base_id)
    : recipes_(std::move(recipes)),
      options_(options),
      supplies_(supply_tools(policy_for_fetch(policy, base_id.empty() ? base : base_id))),
      description_{.base = base,
                   .base_id = base_id.empty() ? stamp_of_programs(supplies_, recipes_) : base_id} {
  policy::Additions& additions = supplies_.additions;
  additions.host_path = policy::inside::workspace;
  additions.is_for_project = true;
  additions.ca_file = options.ca_file;
  additions.env.merge(fetch_variables(options));
  policy::Packages& packages = additions.packages.emplace();
  ecosystems::Use& use = description_.use;
  use.path = {cat(policy::inside::packages, "/bin")};
  for (const Recipe& recipe : recipes_) {
    packages.inputs.insert(recipe.inputs.begin(), recipe.inputs.end());
    description_.kinds.push_back(recipe.name);
    description_.has_node_modules =
        description_.has_node_modules || !recipe.use.install_apart.empty();
    use.env.insert(recipe.use.env.begin(), recipe.use.env.end());
    append(use.path, recipe.use.path);
    append(use.install, recipe.use.install);
    append(use.install_apart, recipe.use.install_apart);
  }
  additions.path_front.insert(additions.path_front.begin(), use.path.begin(), use.path.end());
  grant(policy);

  std::string key = cat(base, '\n', description_.base_id, '\n', protocol::encode(additions.env));
  for (const Grant& one : additions.grants)
    key += cat(one.host, ' ', one.port, int{one.is_wildcard}, int{one.is_public_only}, '\n');
  name_ = snapshot::name_prefix(recipes_) + content_hash(key).substr(0, 16);
}

void Fetch::grant(const Policy& policy) {
  std::vector<Grant>& grants = supplies_.additions.grants;
  grants = policy::parse_grants("registries", Grant::Access::read);
  for (const std::string& pattern : policy.build_hosts)
    append(grants, policy::parse_grants(pattern, Grant::Access::read));
  add_mirrors(options_, supplies_.additions);
  // Code could use such a host to reach whatever it likes.
  if (std::any_of(recipes_.begin(), recipes_.end(), [&](const Recipe& recipe) {
        return !recipe.runs_no_code || (options_.allow_source && recipe.name == "Python");
      }))
    return;
  for (const Recipe& recipe : recipes_) {
    for (const std::string& url : recipe.locked_urls) {
      const auto named = destination_of(url);
      if (!named || policy::find_grant(grants, *named) != nullptr || grants.size() > 1200) continue;
      grants.push_back(
          {.host = named->host, .port = named->port, .is_public_only = !options_.host_network});
    }
  }
}

void Fetch::run(const std::stop_token& stop) const {
  for (const Recipe& recipe : recipes_) {
    if (recipe.needs_source.empty() || options_.allow_source) continue;
    throw NotRun(Basis::sandbox_image_build_failed,
                 cat(recipe.needs_source,
                     " could run code while it is fetched; pass --allow-source to allow that"));
  }
  const host::TemporaryPath empty;
  std::filesystem::create_directory(empty.get());
  Policy policy = supplies_.policy;
  policy.workspace = empty.get();
  policy.hide.clear();
  sandbox::Session session;
  session.open(policy, stop, supplies_.additions);
  require_programs(session, stop);
  for (const Recipe& recipe : recipes_) run_recipe(session, recipe, stop);
  store(session, stop);
  if (session.close() != Cleanup::confirmed) log::warn("the fetch's container was not seen to go");
}

void Fetch::require_programs(sandbox::Session& session, const std::stop_token& stop) const {
  Request request = shell(R"(for name; do command -v "$name" > /dev/null || echo "$name"; done)");
  request.argv.emplace_back("sh");
  for (const Recipe& recipe : recipes_) append(request.argv, recipe.programs);
  const Result result = session.run(request, {}, stop);
  project::throw_unless_it_ran("the fetch", result);
  const std::string program = result.out.head.substr(0, result.out.head.find('\n'));
  if (program.empty()) return;
  const std::string problem =
      cat("the fetch needs ", quote(program), ", which ", description_.base, " lacks");
  throw NotRun(
      Basis::tool_missing,
      description_.base == policy::host_image
          ? replace_all(Adviser(supplies_, stop).explain({.problem = problem, .program = program}),
                        "--image", "--base-image")
          : problem + "; pass --base-image with an image that has it");
}

void Fetch::run_recipe(sandbox::Session& session, const Recipe& recipe,
                       const std::stop_token& stop) const {
  const std::string step = cat("fetching the packages of ", recipe.name);
  log::info(step);
  for (const std::string& command : recipe.commands) {
    Request request = shell(command);
    request.env = recipe.fetch_env;
    request.env.insert(recipe.use.env.begin(), recipe.use.env.end());
    std::string output;
    const auto watch = [&](Stream, std::string_view bytes) {
      host::keep_tail(output, bytes);
      const auto lines = split(trim(output), '\n');
      if (!lines.empty()) log::progress(without_tokens(without_colour(lines.back()), options_));
      return true;
    };
    const Result result = session.run(request, {.on_output = watch}, stop);
    log::progress("");
    log::debug(without_tokens(output, options_));
    project::throw_unless_it_ran(step, result);
    // A tool may pass over an optional package, and the snapshot would then lack it for good.
    const bool lacks_a_host =
        std::any_of(result.connections.begin(), result.connections.end(), [&](auto& one) {
          const Grant* granted = policy::find_grant(session.plan().grants, {one.host, one.port});
          return !one.allowed && (granted == nullptr || granted->is_public_only);
        });
    if (result.succeeded() && !lacks_a_host) continue;
    std::string detail =
        cat(step, result.succeeded() ? " was incomplete" : " " + describe(result.ending));
    for (const std::string& warning : result.warnings) {
      if (!warning.starts_with("enforcement is")) detail += ". " + warning;
    }
    if (!options_.allow_source && contains_any(output, {"No matching distribution", "--no-build"}))
      detail += ". If that package has no wheel, pass --allow-source";
    throw NotRun(Basis::sandbox_image_build_failed,
                 without_tokens(cat(detail, ". Its output ends with:\n",
                                    last_characters(trim(without_colour(output)), 2000)),
                                options_));
  }
}

void Fetch::store(sandbox::Session& session, const std::stop_token& stop) const {
  protocol::Fetch wanted{
      .patterns = {"cordon-deps/*"},
      .max_bytes = supplies_.policy.limits.disk.count,
      .max_files = UINT32_MAX,
      .is_for_snapshot = true,
      .left_out = {"cordon-deps/.cache", "workspace/.git", "home/cordon/.gitconfig",
                   policy::trusted_pem, policy::trusted_for_java}};
  for (const Recipe& recipe : recipes_) append(wanted.patterns, recipe.kept);
  snapshot::Writer writer(name_, description_);
  const auto notes =
      sandbox::fetch_tree(session, wanted,
                          {[&](const protocol::TreeEntry& entry) { writer.add(entry); },
                           [&](std::string_view data) { writer.add(data); }},
                          stop);
  if (!notes.empty()) {
    throw NotRun(Basis::sandbox_image_build_failed,
                 cat("the fetched packages cannot be kept: ", printable(notes[0]),
                     notes[0].ends_with("limit") ? ", which --disk raises" : ""));
  }
  writer.commit(supplies_.policy.snapshot_limit);
}

}  // namespace cordon::environment
