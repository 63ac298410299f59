#include "environment/fetch/snapshots.hpp"

#include <fnmatch.h>

#include "backend/engine/images.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "environment/fetch/default_base.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"

namespace cordon::environment {
namespace {

using project::NotRun;

project::Config config_if_any(const Policy& policy, const std::stop_token& stop) {
  try {
    return project::load_config(policy, {}, stop);
  } catch (const NotRun& absent) {
    if (absent.basis() != Basis::no_config) throw;
    return {};
  }
}

}  // namespace

void with_engine(const Policy& policy, const std::stop_token& stop,
                 const std::function<void(const backend::EngineFacts&)>& work) {
  const auto cached = backend::find_engine(policy.engine, backend::Freshness::cached, stop);
  try {
    work(cached);
  } catch (const Refusal&) {
    const auto probed = backend::find_engine(policy.engine, backend::Freshness::probed, stop);
    if (probed.program == cached.program) throw;
    work(probed);
  }
}

void check_allowed(const Policy& policy, const std::string& image) {
  if (!policy.allowed_images) return;
  for (const std::string& pattern : *policy.allowed_images) {
    if (::fnmatch(pattern.c_str(), image.c_str(), 0) == 0) return;
  }
  throw Refusal(
      Code::image_refused,
      cat("the repository's image ", quote(image), " is not one that the operator allows"),
      "name an allowed image in .cordon.yml");
}

Snapshots::Snapshots(const Policy& policy, const project::Config& config,
                     const DependencyOptions& options, std::filesystem::path checkout,
                     std::stop_token stop)
    : policy_(policy),
      config_(config),
      options_(options),
      checkout_(std::move(checkout)),
      stop_(std::move(stop)),
      recipes_(ecosystems::find_recipes(project::Files::of(policy), config)) {}

std::vector<std::string> Snapshots::warnings() const {
  std::vector<std::string> all;
  for (const ecosystems::Recipe& recipe : recipes_) {
    if (recipe.is_pinned) continue;
    all.push_back(cat("the packages of ", recipe.name,
                      " are not pinned by a lockfile, and stay as they were first fetched; "
                      "--build --refresh fetches them again"));
  }
  return all;
}

std::string Snapshots::purpose(const backend::EngineFacts& engine, const std::string& base) const {
  return cat(engine.name(), '\0', checkout_, '\0', prefix(), '\0',
             base.empty() ? config_.base.value_or("") : "", '\0', base);
}

std::string Snapshots::choose_base(const backend::EngineFacts& engine) const {
  if (!options_.base_image.empty()) return options_.base_image;
  const bool has_default = !recipes_[0].default_base.empty();
  if (config_.base && config_.base != policy::host_image) {
    check_allowed(policy_, *config_.base);
    return *config_.base;
  }
  if (!has_default) return policy_.default_image;
  // Where the operator has another default, a repository cannot ask for the host's files.
  const bool may_use_host = policy_.default_image == policy::host_image || !policy_.allowed_images;
  if ((config_.base || policy_.auto_toolchains) && may_use_host && !engine.remote &&
      engine.sees_cache)
    return policy::host_image;
  return snapshot::default_base(engine, recipes_, stop_);
}

Snapshots::Built Snapshots::build(const backend::EngineFacts& engine) const {
  std::string base;
  std::string base_id;
  try {
    base = choose_base(engine);
    // The repository's own choice is pulled only if the operator lets images be pulled.
    const Pull pull = options_.base_image.empty() ? policy_.pull : Pull::missing;
    if (base != policy::host_image) base_id = backend::require_image(engine, base, pull, stop_).id;
  } catch (const Refusal& refusal) {
    if (refusal.reason().code != Code::image_missing) throw;
    throw NotRun(Basis::sandbox_image_build_failed,
                 cat(refusal.what(), "; ", refusal.reason().remedy,
                     ", or name another base with --base-image, such as 'host'"),
                 refusal.reason());
  }
  const Fetch fetch(policy_, recipes_, options_, base, base_id);
  Built built{fetch.name(), !options_.refresh && snapshot::find(fetch.name())};
  if (!built.was_present) {
    const snapshot::Lock lock(built.name, stop_);
    built.was_present = !options_.refresh && snapshot::find(built.name);
    if (!built.was_present) fetch.run(stop_);
  }
  for (const std::string& named : {std::string(), base})
    snapshot::record_last_built(purpose(engine, named), built.name);
  return built;
}

std::optional<std::string> Snapshots::find(const backend::EngineFacts& engine) const {
  std::optional<snapshot::Stored> last;
  try {
    last = snapshot::last_built(purpose(engine, options_.base_image));
  } catch (const snapshot::Damaged& damaged) {
    throw NotRun(Basis::dependencies_missing,
                 cat(damaged.what(), "; pass --build, which fetches them again"));
  }
  if (!last) return std::nullopt;
  const snapshot::Description& made = last->description;
  const bool has_base =
      made.base == policy::host_image
          ? Fetch(policy_, recipes_, options_, made.base, "").description().base_id == made.base_id
          : backend::inspect_image(engine, made.base_id, stop_).has_value();
  return has_base ? std::optional(last->name) : std::nullopt;
}

std::optional<Snapshots::Built> build_for(const Policy& policy, const DependencyOptions& options,
                                          const std::stop_token& stop) {
  validate(options);
  const Policy resolved = project::sandboxed_policy(policy, Mode::read_only);
  const project::Config config = config_if_any(resolved, stop);
  const Snapshots snapshots(resolved, config, options, resolved.workspace, stop);
  if (snapshots.has_nothing_to_fetch()) return std::nullopt;
  for (const std::string& warning : snapshots.warnings()) log::warn(warning);
  Snapshots::Built built;
  with_engine(policy, stop, [&](const auto& engine) { built = snapshots.build(engine); });
  return built;
}

std::vector<std::string> current_prefixes(const Policy& policy, const std::stop_token& stop) {
  std::vector<std::string> prefixes;
  try {
    const Policy resolved = project::sandboxed_policy(policy, Mode::read_only);
    const project::Config config = config_if_any(resolved, stop);
    const auto files = project::Files::of(resolved);
    prefixes.push_back(snapshot::name_prefix(ecosystems::find_recipes(files, config)));
  } catch (const NotRun& error) {
    log::debug(error.what());
  } catch (const document::Invalid& error) {
    log::debug(error.what());
  }
  return prefixes;
}

}  // namespace cordon::environment
