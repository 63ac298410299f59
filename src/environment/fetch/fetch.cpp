#include "environment/fetch/fetch.hpp"

#include "base/host/capture.hpp"
#include "base/host/log.hpp"
#include "base/text/colour.hpp"
#include "environment/fetch/mirrors.hpp"
#include "environment/tools/toolchains.hpp"
#include "policy/hosts.hpp"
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

Policy policy_for_fetch(const Policy& given, const std::string& image) {
  Policy policy = policy::closed(given);
  policy.image = image;
  policy.mode = Mode::scratch;
  policy.max_mode.reset();
  policy.workspace_path = WorkspacePath::fixed;
  policy.limits.timeout = std::chrono::hours(1);
  return policy;
}

/// The host image's ID says nothing of the programs that it shows.
std::string stamp_of_programs(const Provided& provided, const Recipe& recipe) {
  std::string stamp;
  for (const std::string& program : recipe.programs) {
    const auto path = find_in_host_image(provided, program).value_or("");
    const auto status = host::status_of(path);
    if (status) stamp += cat(path, ' ', status->st_size, ' ', status->st_mtime, '\n');
  }
  return content_hash(stamp);
}

/// Throws protocol::Malformed for a path that has no place in a layer.
void check_entry(const protocol::TreeEntry& entry) {
  namespace inside = policy::inside;
  const std::string whole = "/" + entry.path;
  const auto is_below = [&](const char* area) {
    return whole.starts_with(cat(area, "/")) && !whole.ends_with('/');
  };
  if (!(is_below(inside::workspace) || is_below(inside::home) || is_below(inside::packages)) ||
      contains_any(whole + "/", {"/../", "/./", "//"}) || is_within(whole, "/workspace/.git") ||
      entry.kind > protocol::TreeEntry::Kind::link)
    throw protocol::Malformed("an entry came that was not asked for");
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

Fetch::Fetch(const Plan& plan, const Recipe& recipe, const std::string& base,
             const std::string& base_id)
    : recipe_(recipe),
      options_(plan.dependencies),
      base_(base),
      files_(plan.files()),
      provided_(with_callers_tools(policy_for_fetch(plan.policy, base_id.empty() ? base : base_id),
                                   files_, plan.checkout)),
      stamp_(base_id.empty() ? stamp_of_programs(provided_, recipe) : base_id) {
  policy::Additions& additions = provided_.additions;
  additions.host_path = policy::inside::workspace;
  additions.is_for_project = true;
  additions.ca_file = options_.ca_file;
  additions.env.merge(fetch_variables(options_));
  additions.packages = {.inputs = recipe.inputs};
  additions.path_front.insert(additions.path_front.begin(), recipe.use.path.begin(),
                              recipe.use.path.end());
  grant(plan.policy);
}

std::string Fetch::key() const {
  const policy::Additions& additions = provided_.additions;
  return store::key_of(
      "layer", cat(identity_of(recipe_), base_, '\n', stamp_, protocol::encode(additions.env),
                   protocol::encode(additions.grants)));
}

void Fetch::grant(const Policy& policy) {
  std::vector<Grant>& grants = provided_.additions.grants;
  grants = policy::parse_grants("registries", Grant::Access::read);
  for (const std::string& pattern : policy.build_hosts)
    append(grants, policy::parse_grants(pattern, Grant::Access::read));
  add_mirrors(options_, provided_.additions);
  // Code could use such a host to reach whatever it likes.
  const ecosystems::Ecosystem* ecosystem = ecosystems::named(recipe_.name);
  if (!recipe_.runs_no_code || (options_.allow_source && !ecosystem->without_source.empty()))
    return;
  for (const std::string& url : recipe_.locked_urls) {
    const auto named = destination_of(url);
    if (!named || policy::find_grant(grants, *named) != nullptr || grants.size() > 1200) continue;
    grants.push_back(
        {.host = named->host, .port = named->port, .is_public_only = !options_.host_network});
  }
}

store::Entry Fetch::run(const std::stop_token& stop) const {
  if (!recipe_.needs_source.empty() && !options_.allow_source)
    throw NotRun(Basis::sandbox_image_build_failed,
                 cat(recipe_.needs_source,
                     " could run code while it is fetched; pass --allow-source to allow that"));
  const host::TemporaryPath empty;
  std::filesystem::create_directory(empty.get());
  Policy policy = provided_.policy;
  policy.workspace = empty.get();
  policy.hide.clear();

  sandbox::Session session;
  session.open(policy, stop, provided_.additions);
  require_programs(session, stop);
  run_recipe(session, stop);
  store::Entry layer = keep(session, stop);
  if (session.close() != Cleanup::confirmed) log::warn("the fetch's container was not seen to go");
  return layer;
}

void Fetch::require_programs(sandbox::Session& session, const std::stop_token& stop) const {
  Request request = shell(R"(for name; do command -v "$name" > /dev/null || echo "$name"; done)");
  request.argv.emplace_back("sh");
  append(request.argv, recipe_.programs);
  const Result result = session.run(request, {}, stop);
  project::throw_unless_it_ran("the fetch", result);
  const std::string program = result.out.head.substr(0, result.out.head.find('\n'));
  if (program.empty()) return;
  const std::string problem = cat("the fetch needs ", quote(program), ", which ", base_, " lacks");
  throw NotRun(
      Basis::tool_missing,
      base_ == policy::host_image
          ? replace_all(preflight::Adviser(provided_.policy, provided_.additions, files_, stop)
                            .explain({.problem = problem, .program = program}),
                        "--image", "--base-image")
          : problem + "; pass --base-image with an image that has it");
}

void Fetch::run_recipe(sandbox::Session& session, const std::stop_token& stop) const {
  const std::string step = cat("fetching the packages of ", recipe_.name,
                               recipe_.folder.empty() ? "" : " in " + quote(recipe_.folder));
  log::info(step);
  for (const std::string& command : recipe_.commands) {
    Request request = shell(command);
    request.workdir = recipe_.folder;
    request.env = recipe_.fetch_env;
    request.env.insert(recipe_.use.env.begin(), recipe_.use.env.end());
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
    const bool lacks_a_host = any_of(result.connections, [&](auto& one) {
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

store::Entry Fetch::keep(sandbox::Session& session, const std::stop_token& stop) const {
  protocol::Fetch wanted{
      .patterns = {"cordon-deps/*"},
      .max_bytes = provided_.policy.limits.disk.count,
      .max_files = UINT32_MAX,
      .is_for_snapshot = true,
      .left_out = {recipe_.home.substr(1) + "/.cache", "workspace/.git", "home/cordon/.gitconfig",
                   policy::trusted_pem, policy::trusted_for_java}};
  append(wanted.patterns, recipe_.kept);
  StoredLayer layer{recipe_.name, recipe_.folder, recipe_.use};
  store::Writer writer;
  const auto begin = [&](const protocol::TreeEntry& entry) {
    check_entry(entry);
    writer.frames().add(entry);
    layer.bytes += 4096;
  };
  const auto add = [&](std::string_view data) {
    writer.frames().add(protocol::Type::tree_data, data);
    layer.bytes += data.size();
  };
  const auto notes = sandbox::fetch_tree(session, wanted, {begin, add}, stop);
  if (!notes.empty()) {
    throw NotRun(Basis::sandbox_image_build_failed,
                 cat("the fetched packages cannot be kept: ", printable(notes[0]),
                     notes[0].ends_with("limit") ? ", which --disk raises" : ""));
  }
  return writer.commit(key(), protocol::encode(layer), provided_.policy.snapshot_limit);
}

}  // namespace cordon::environment
