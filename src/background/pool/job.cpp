#include "background/pool/job.hpp"

#include "backend/engine/engines.hpp"
#include "base/text/hash.hpp"
#include "environment/fetch/fetch.hpp"
#include "environment/for_shell.hpp"
#include "policy/cluster.hpp"
#include "policy/validate.hpp"
#include "project/cells.hpp"
#include "project/load.hpp"
#include "sandbox/lease.hpp"
#include "services/services.hpp"

namespace cordon::pool {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void make_absolute(fs::path& path) {
  if (!path.empty()) path = fs::absolute(path);
}

void check_options(const Policy& policy, const PoolOptions& options) {
  const auto require = [](bool holds, const char* message, const char* remedy) {
    if (!holds) throw Refusal(Code::invalid_request, message, remedy);
  };
  require(options.size >= 1 && options.size <= 64, "size: must be from 1 to 64",
          "correct that option");
  require(options.idle_timeout > 0ms && options.idle_timeout <= 24h * 3650,
          "idle-timeout: must be longer than zero, and at most 3650d", "correct that option");
  require(policy.mode != Mode::danger_full_access,
          "mode: without a container there is nothing to start ahead", "leave out the pool");
  require(!policy::is_on_cluster(policy), "engine: a pool holds containers of Podman or Docker",
          "on Kubernetes, keep a warm sandbox with 'cordon open'");
  environment::validate(options.dependencies);
}

/// The same options lead to the same pool. Its first part lets a run pass over other projects'.
std::string id_for(Job job) {
  job.size = 0;
  job.idle_timeout = {};
  return sandbox::pool_prefix(job.policy.workspace) +
         content_hash(protocol::encode(job) + backend::engine_key("")).substr(0, 8);
}

std::optional<environment::Supplies> project_supplies(const Job& job, const Policy& policy,
                                                      const DependencyOptions& options,
                                                      const std::stop_token& stop) {
  const ConfigSource source{job.config_file, job.config_ref};
  std::optional<std::string> profile = job.profile;
  if (!profile) {
    const auto config = guarded([&] { return project::load_config(policy, source, stop); });
    const bool is_named = !job.config_file.empty() || !job.config_ref.empty();
    if (!config && is_named) throw Refusal(config.error());
    if (policy.mode == Mode::read_only) {
      if (!options.build && (!config || config->checks.empty())) return std::nullopt;
    } else if (const auto cells = guarded(
                   [&] { return project::choose_cells(value_or_throw(config), std::nullopt); })) {
      profile = cells->front().name;
    }
  }
  auto made = environment::provision_for_shell(policy, source, profile, options, stop);
  if (made.profile)
    made.provision.supplies.additions.services = environment::shapes_of(made.profile->services);
  return std::move(made.provision.supplies);
}

/// So that it means the same in another folder.
Policy settled(Policy policy, Mode mode) {
  policy.mode = mode;
  policy.workspace = workspace::find_workspace(policy.workspace);
  for (Mount& mount : policy.mounts) make_absolute(mount.source);
  for (fs::path& toolchain : policy.toolchains) make_absolute(toolchain);
  if (contains(policy.engine, "/")) policy.engine = fs::absolute(policy.engine);
  policy.env.clear();  // Each command brings its own.
  return policy;
}

}  // namespace

Job make_job(const Policy& policy, const Policy& verify_policy, const PoolOptions& options,
             const std::stop_token& stop) {
  check_options(policy, options);
  const Mode mode = options.profile && !policy.mode
                        ? std::min(Mode::scratch, policy.max_mode.value_or(Mode::scratch))
                        : policy::resolve(policy).mode.value();
  Job job{.policy = settled(policy, mode),
          .verify_policy = settled(verify_policy, mode),
          .serves_runs = !options.profile,
          .profile = options.profile,
          .config_file = options.config.file,
          .config_ref = options.config.git_ref,
          .base_image = options.dependencies.base_image,
          .host_project = options.dependencies.host_project,
          .size = options.size,
          .idle_timeout = options.idle_timeout};
  make_absolute(job.config_file);
  make_absolute(job.host_project);
  if (options.dependencies.build || !job.config_file.empty() || !job.config_ref.empty())
    project_supplies(job, job.verify_policy, options.dependencies, stop);
  job.id = id_for(job);
  return job;
}

std::optional<environment::Supplies> supplies_for(const Job& job, Use use,
                                                  const std::stop_token& stop) {
  const DependencyOptions options{.base_image = job.base_image, .host_project = job.host_project};
  if (use == Use::verify) return project_supplies(job, job.verify_policy, options, stop);
  if (!job.serves_runs) return std::nullopt;
  if (use == Use::run) return environment::supply(job.policy, {}, stop);
  if (job.policy.workspace_path != WorkspacePath::host) return std::nullopt;
  return project_supplies(job, job.policy, options, stop);
}

}  // namespace cordon::pool
