#include "background/pool/job.hpp"

#include "backend/backend.hpp"
#include "backend/engine/engines.hpp"
#include "base/text/hash.hpp"
#include "environment/fetch/fetch.hpp"
#include "environment/resolve.hpp"
#include "policy/validate.hpp"
#include "project/cells.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "sandbox/lease.hpp"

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
  require(backend::abilities(policy).starts_ahead,
          "engine: a pool holds containers of Podman or Docker",
          "on Kubernetes, keep a warm sandbox with 'cordon open'");
  environment::validate(options.dependencies);
}

/// The same options lead to the same pool. Its first part lets a run pass over other projects'.
std::string id_for(Job job) {
  job.options.size = 0;
  job.options.idle_timeout = {};
  return sandbox::pool_prefix(job.policy.workspace) +
         content_hash(protocol::encode(job) + backend::engine_key("")).substr(0, 8);
}

std::optional<environment::Provided> for_project(const Policy& policy, const PoolOptions& options,
                                                 const std::stop_token& stop) {
  const ConfigSource& source = options.config;
  if (!source.file.empty() || !source.git_ref.empty())
    project::refusing_mistakes([&] { project::load_config(policy, source, stop); });
  environment::Plan plan =
      environment::plan_for_work(policy, options.dependencies, source, options.profile, stop);
  if (!plan.cell && policy.mode == Mode::read_only) {
    if (!options.dependencies.build && !policy.build && plan.config.checks.empty())
      return std::nullopt;
  } else if (!plan.cell) {
    succeeds([&] {
      plan = environment::for_cell(plan, project::choose_cells(plan.config, std::nullopt).front());
    });
  }
  try {
    return environment::provide(plan, stop);
  } catch (const project::NotRun& failure) {
    throw failure.refusal("mend that, or name an image with --image");
  }
}

/// So that it means the same in another folder.
Policy settled(Policy policy, Mode mode) {
  policy.mode = mode;
  policy.workspace = workspace::find_workspace(policy.workspace);
  for (Mount& mount : policy.mounts) make_absolute(mount.source);
  for (fs::path& toolchain : policy.toolchains) make_absolute(toolchain);
  if (contains(policy.engine, "/")) policy.engine = fs::absolute(policy.engine);
  policy.env.clear();  // Each command brings its own.
  policy.build = false;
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
          .options = options};
  if (options.dependencies.build || verify_policy.build || !options.config.file.empty() ||
      !options.config.git_ref.empty()) {
    Policy building = job.verify_policy;
    building.build = verify_policy.build;
    for_project(building, options, stop);
  }
  job.options.executable.clear();
  job.options.dependencies = {.base_image = options.dependencies.base_image,
                              .host_project = options.dependencies.host_project};
  make_absolute(job.options.config.file);
  make_absolute(job.options.dependencies.host_project);
  job.id = id_for(job);
  return job;
}

std::optional<environment::Provided> provide_for(const Job& job, Use use,
                                                 const std::stop_token& stop) {
  if (use == Use::verify) return for_project(job.verify_policy, job.options, stop);
  if (!job.serves_runs) return std::nullopt;
  if (use == Use::run) return environment::provide({.policy = job.policy}, stop);
  if (job.policy.workspace_path != WorkspacePath::host) return std::nullopt;
  return for_project(job.policy, job.options, stop);
}

}  // namespace cordon::pool
