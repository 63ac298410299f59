#include "environment/fetch/snapshots.hpp"

#include <array>
#include "backend/backend.hpp"
#include "backend/engine/images.hpp"
#include "backend/engine/replies.hpp"
#include "base/host/log.hpp"
#include "policy/validate.hpp"
#include "project/not_run.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment {
namespace {

using project::NotRun;

/// The image to fetch on where nobody names one: the recipe's own or, for several, one that is made
/// of them all. It pulls those that are missing.
std::string default_base(const Policy& policy, const backend::EngineFacts& engine,
                         const std::vector<ecosystems::Recipe>& recipes,
                         const std::stop_token& stop) {
  // The first is the base of all. Rust's has settings that a copy would lose, and Python needs the
  // libraries that its own image and Rust's have. Each keeps its tools in /usr/local.
  std::vector<std::string> bases;
  for (const char* kind : {"/rust:", "/python:", "/golang:", "/node:"}) {
    for (const ecosystems::Recipe& recipe : recipes) {
      if (contains(recipe.default_base, kind)) bases.push_back(recipe.default_base);
    }
  }
  std::string file;
  std::string ids;
  for (const std::string& base : bases) {
    ids += backend::require_image(engine, base, Pull::missing, stop).id;
    file += file.empty() ? cat("FROM ", base, '\n')
                         : cat("COPY --from=", base, " /usr/local /usr/local\n");
  }
  if (bases.size() == 1) return bases[0];
  if (!backend::abilities(policy).keeps_images) {
    throw Refusal(Code::image_missing, cat("a cluster cannot join ", join(bases, " and ")),
                  "make one image with all of those tools");
  }
  // Without a new ld.so.cache, Python would not find its own library.
  file += "ENV PATH=${PATH}:/usr/local/go/bin LD_LIBRARY_PATH=/usr/local/lib\n";
  std::string name = "localhost/cordon-tools:" + content_hash(file + ids);
  if (backend::inspect_image(engine, name, stop)) return name;

  log::info("joining " + join(bases, " and "));
  const host::TemporaryPath context;
  std::filesystem::create_directory(context.get());
  host::replace_file(context.get() / "Dockerfile", file, 0644);
  const auto done = backend::ask(engine, {"build", "--force-rm", "--tag=" + name, context.get()},
                                 {.timeout = std::chrono::minutes(30), .stop = stop});
  if (!done.ok()) {
    throw Refusal(Code::image_missing,
                  cat("cannot join ", join(bases, " and "), ": ", backend::gist(done.err)),
                  "check that the engine can build images");
  }
  return name;
}

}  // namespace

std::string key_of_snapshot(const std::string& name) {
  return name.starts_with(snapshot_prefix) ? "snapshot-" + name.substr(snapshot_prefix.size()) : "";
}

std::optional<Snapshot> find_snapshot(const std::string& name) {
  const auto record = store::find(key_of_snapshot(name));
  if (!record) return std::nullopt;
  Snapshot found{protocol::decode<SnapshotRecord>(record->description)};
  for (const std::string& key : found.layer_keys) {
    const auto layer = store::find(key);
    if (!layer && store::has(key))
      throw NotRun(
          Basis::dependencies_missing,
          "the snapshot of the packages is damaged; pass --build, which fetches them again");
    if (!layer) return std::nullopt;
    found.layers.emplace_back(protocol::decode<StoredLayer>(layer->description), *layer);
  }
  return found;
}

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

Snapshots::Snapshots(const Plan& plan, std::stop_token stop) : plan_(plan), stop_(std::move(stop)) {
  const project::Files files = plan.files();
  std::string all;
  for (const ecosystems::Component& layer : plan.layers) {
    try {
      ecosystems::Recipe recipe =
          ecosystems::recipe_for(files, plan.config, layer.folder, layer.ecosystem);
      if (recipe.commands.empty()) continue;
      all += identity_of(recipe);
      recipes_.push_back(std::move(recipe));
    } catch (const document::Invalid& error) {
      throw document::Invalid(
          cat(layer.folder.empty() ? "" : cat("in ", quote(layer.folder), ", "), error.what()));
    }
  }
  prefix_ = cat(snapshot_prefix, content_hash(all), "-");
}

std::vector<std::string> Snapshots::warnings() const {
  std::vector<std::string> all;
  for (const ecosystems::Recipe& recipe : recipes_) {
    if (recipe.is_pinned) continue;
    all.push_back(cat("the packages of ", recipe.name,
                      recipe.folder.empty() ? "" : " in " + quote(recipe.folder),
                      " are not pinned by a lockfile, and stay as they were first fetched; --build "
                      "--refresh fetches them again"));
  }
  return all;
}

std::string Snapshots::key_of_last(const backend::EngineFacts& engine,
                                   const std::string& base) const {
  return store::key_of("last", cat(engine.name(), '\0', plan_.own_checkout(), '\0', prefix_, '\0',
                                   base.empty() ? plan_.base().value_or("") : "", '\0', base));
}

std::string Snapshots::choose_base(const backend::EngineFacts& engine) const {
  const Policy& policy = plan_.policy;
  if (!plan_.dependencies.base_image.empty()) return plan_.dependencies.base_image;
  const auto named = plan_.base();
  if (named && named != policy::host_image) {
    policy::check_allowed(policy, *named);
    return *named;
  }
  if (recipes_[0].default_base.empty()) return policy.default_image;
  // Where the operator has another default, a repository cannot ask for the host's files.
  const bool may_use_host = policy.default_image == policy::host_image || !policy.allowed_images;
  if ((named || policy.auto_toolchains) && may_use_host && !engine.remote && engine.sees_cache)
    return policy::host_image;
  return default_base(policy, engine, recipes_, stop_);
}

Snapshot Snapshots::build_on(const backend::EngineFacts& engine) const {
  const DependencyOptions& options = plan_.dependencies;
  Snapshot made;
  std::string image_id;
  try {
    made.base = choose_base(engine);
    // The repository's own choice is pulled only if the operator lets images be pulled.
    const Pull pull = options.base_image.empty() ? plan_.policy.pull : Pull::missing;
    if (made.base != policy::host_image)
      image_id = backend::require_image(engine, made.base, pull, stop_).id;
  } catch (const Refusal& refusal) {
    if (refusal.reason().code != Code::image_missing) throw;
    throw NotRun(Basis::sandbox_image_build_failed,
                 cat(refusal.what(), "; ", refusal.reason().remedy,
                     ", or name another base with --base-image, such as 'host'"),
                 refusal.reason());
  }
  for (const ecosystems::Recipe& recipe : recipes_) {
    const Fetch fetch(plan_, recipe, made.base, image_id);
    const std::string& key = made.layer_keys.emplace_back(fetch.key());
    made.base_id = image_id.empty() ? made.base_id + fetch.stamp() : image_id;
    const auto stored = [&] { return options.refresh ? std::nullopt : store::find(key); };
    auto layer = stored();
    if (!layer) {
      const store::Lock lock(key, stop_);
      layer = stored();
      made.is_new = made.is_new || !layer;
      if (!layer) layer = fetch.run(stop_);
    }
    made.layers.emplace_back(protocol::decode<StoredLayer>(layer->description), *layer);
  }
  made.name = prefix_ + content_hash(join(made.layer_keys, " ")).substr(0, 16);
  const Bytes limit = plan_.policy.snapshot_limit;
  // Each is held until all are written.
  const std::array records{
      store::put(key_of_snapshot(made.name), protocol::encode<SnapshotRecord>(made), limit),
      store::put(key_of_last(engine, ""), made.name, limit),
      store::put(key_of_last(engine, made.base), made.name, limit)};
  return made;
}

Snapshot Snapshots::build() const {
  Snapshot made;
  with_engine(plan_.policy, stop_, [&](const auto& engine) { made = build_on(engine); });
  return made;
}

std::optional<Snapshot> Snapshots::find() const {
  std::optional<Snapshot> last;
  with_engine(plan_.policy, stop_, [&](const backend::EngineFacts& engine) {
    const auto name = store::find(key_of_last(engine, plan_.dependencies.base_image));
    last = name ? find_snapshot(name->description) : std::nullopt;
    if (!last) return;
    std::string stamps;
    for (const ecosystems::Recipe& recipe : recipes_) {
      if (last->base == policy::host_image) stamps += Fetch(plan_, recipe, last->base, "").stamp();
    }
    if (stamps.empty() ? !backend::inspect_image(engine, last->base_id, stop_)
                       : stamps != last->base_id)
      last.reset();
  });
  return last;
}

}  // namespace cordon::environment
