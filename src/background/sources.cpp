#include "background/sources.hpp"

#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/host_commits.hpp"
#include "environment/facts.hpp"
#include "environment/fetch/snapshots.hpp"
#include "policy/cluster.hpp"
#include "policy/fork.hpp"
#include "policy/validate.hpp"

namespace cordon::background {
namespace {

bool has_owner(const Source& source) {
  return static_cast<bool>(journal::open_control(journal::entries_folder() / source.id));
}

std::vector<std::string> warnings_on(const checkpoints::Checkpoint& given, const Source& source) {
  std::vector<std::string> warnings = given.summary.warnings;
  if (!given.summary.has_all_written)
    warnings.emplace_back(
        "the project's files are as they were last, but ignored files, /tmp, $HOME and installed "
        "packages may be older");
  if (source.checkpoint.empty() && !has_owner(source))
    append(warnings, losses_of(source.id).warnings);
  if (given.summary.made_ms == 0 && store_of(source.id).count_untaken_refs() > 0)
    warnings.push_back(cat("the commits are not in the copy; 'cordon apply ", source.id,
                           " --branch NAME' takes them"));
  return warnings;
}

}  // namespace

Source find_source(const std::string& text) {
  const auto at = text.find('@');
  Source source{journal::find_id(text.substr(0, at)),
                at == std::string::npos ? "" : text.substr(at + 1)};
  const changes::Store store = store_of(source.id);
  if (!store.exists()) {
    throw Refusal(Code::invalid_request,
                  cat("from: nothing is kept of a sandbox ", quote(source.id)),
                  "'cordon ps' lists the ids; a sandbox that closes without a change or a "
                  "checkpoint leaves nothing");
  }
  if (!store.about().is_copy)
    throw Refusal(Code::invalid_request, "from: that sandbox has no scratch copy",
                  "open one with --mode scratch");
  if (at != std::string::npos) {
    journal::require_name("checkpoint", source.checkpoint);
    checkpoints::Names(store).summary(source.checkpoint);
  }
  return source;
}

Policy policy_of(const Source& source, const Policy& operators) {
  return policy::for_fork(store_of(source.id).origin().policy, operators);
}

Job job_from(const Source& source, const Policy& policy, const ConfigSource& config,
             const std::stop_token& stop) {
  const changes::Origin origin = store_of(source.id).origin();
  policy::require_within(policy, origin.policy);
  policy::resolve(policy);
  Job job{.plan = origin.is_for_project
                      ? environment::plan_for_work(policy, {}, config, origin.profile, stop)
                      : environment::Plan{policy},
          .source = source};
  job.plan.is_for_mending = true;
  return job;
}

Policy with_absolute_paths(Policy policy, const sandbox::Session& session) {
  policy.workspace = session.plan().policy.workspace;
  if (contains(policy.engine, "/")) policy.engine = std::filesystem::absolute(policy.engine);
  for (Mount& mount : policy.mounts) mount.source = std::filesystem::absolute(mount.source);
  for (auto& toolchain : policy.toolchains) toolchain = std::filesystem::absolute(toolchain);
  return policy;
}

changes::Origin origin_of(const Job& job, const environment::Sandbox& sandbox) {
  const policy::Plan& plan = sandbox.session.plan();
  // What root wrote is kept against that very image, whatever becomes of its name.
  const bool goes_by_id =
      plan.policy.root && environment::key_of_snapshot(sandbox.provided.image).empty();
  changes::Origin origin{.policy = job.plan.policy,
                         .variables = mapped(job.plan.policy.env, &Environment::value_type::first),
                         .image = goes_by_id ? plan.image.id : sandbox.provided.image,
                         .user = plan.user,
                         .is_for_project = job.plan.is_for_project,
                         .image_workdir = plan.image.workdir};
  origin.policy.mode = plan.mode();
  if (origin.policy.engine == "auto" && !plan.policy.engine.empty())
    origin.policy.engine = plan.policy.engine;
  if (job.plan.cell) origin.profile = job.plan.cell->name;
  return origin;
}

environment::Resumption resumption_of(const std::function<const checkpoints::Restoration&()>& start,
                                      const std::stop_token& stop) {
  return {.given_tree = [start] { return start().given_tree(); },
          .put_back =
              [start, stop](sandbox::Session& session) {
                start().put_back(session, stop);
                return start().checkpoint().summary.has_all_written;
              }};
}

std::unique_ptr<checkpoints::Restoration> open_from_source(environment::Sandbox& sandbox, Job& job,
                                                           const std::stop_token& stop) {
  const Source source = job.source.value();
  const changes::Store store = store_of(source.id);
  const changes::Origin origin = store.origin();
  // Their values are never stored.
  const auto variables =
      guarded([&] { return ask(source.id, {.kind = Purpose::Kind::variables}, stop); });
  if (variables) job.plan.policy.env.merge(protocol::decode<Environment>(*variables));
  // One that is closing takes its last look first.
  if (!variables && source.checkpoint.empty()) access_to(source.id).refresh(stop);

  environment::Plan plan = job.plan;
  if (!origin.image.empty()) plan.policy.image = origin.image;
  plan.policy.user = origin.user;
  plan.policy.build = false;
  std::unique_ptr<checkpoints::Restoration> start;
  const auto load = [&]() -> const checkpoints::Restoration& {
    if (start) return *start;
    if (variables && source.checkpoint.empty())
      ask(source.id, {.kind = Purpose::Kind::checkpoint}, stop);
    const bool is_resumed = !variables && source.checkpoint.empty();
    start = std::make_unique<checkpoints::Restoration>(
        store, source.checkpoint.empty() ? checkpoints::Names::latest : source.checkpoint);
    if (is_resumed) start->add_kept_changes(store);
    return *start;
  };
  sandbox.open(plan, stop, resumption_of(load, stop));
  if (!load().checkpoint().summary.is_whole)
    append(sandbox.warnings, changes::follow_hosts_head(sandbox.session, stop));
  append(sandbox.warnings, warnings_on(load().checkpoint(), source));
  std::vector<std::string> unset = origin.variables;
  std::erase_if(unset, [&](const std::string& name) { return job.plan.policy.env.contains(name); });
  if (!unset.empty())
    sandbox.warnings.push_back(
        cat("the values of variables are not kept, so these need -e again: ", join(unset, ", ")));
  return start;
}

void take_over_checkpoints(const Source& source, const changes::Store& store) {
  if (source.checkpoint.empty() && !has_owner(source))
    checkpoints::Names(store).copy_from(checkpoints::Names(store_of(source.id)));
}

}  // namespace cordon::background
