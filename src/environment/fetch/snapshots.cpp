#include "environment/fetch/snapshots.hpp"

#include <array>

#include "backend/engine/images.hpp"

#include "base/host/log.hpp"
#include "environment/resolve.hpp"
#include "environment/tools/install.hpp"
#include "environment/tools/toolchains.hpp"
#include "git/repository.hpp"
#include "project/not_run.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment {
namespace {

using project::NotRun;

/// Empty unless CI tests on a tool's usual release too, and the plan has another.
std::optional<Needs> with_usual_release(Needs needs) {
  for (project::Tool& tool : needs.tools) {
    const ecosystems::Installable& kind = *ecosystems::installable(tool.name);
    if (tool.kind != project::Tool::Kind::ci || !kind.minors_differ ||
        !has_item(tool.others, kind.usual))
      continue;
    tool.version = kind.usual;
    return needs;
  }
  return std::nullopt;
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
  needs_ = {plan.tools, plan.system_programs};
  for (const ecosystems::Recipe& recipe : recipes_)
    std::erase_if(needs_.tools, [&](auto& tool) { return has_item(recipe.brings, tool.name); });
  for (const ecosystems::Recipe& recipe : recipes_) {
    for (const std::string& program : recipe.programs)
      note_call(needs_.tools, needs_.programs, {program, ""});
  }
  // Which programs the commands call is no part of the name, so that they can change.
  for (const project::Tool& tool : needs_.tools) {
    if (tool.kind != project::Tool::Kind::call)
      all += cat(tool.name, '\0', tool.version, protocol::encode(tool.ranges));
  }
  std::erase_if(needs_.tools, [](const auto& tool) {
    return tool.kind >= project::Tool::Kind::ci && !tool.is_called;
  });
  for (const auto& package : plan.config.packages) needs_.packages.insert(package.first);
  all += join(needs_.packages, " ");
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

std::string Snapshots::key_of_last(const std::string& base) const {
  // The worktrees of one repository share it.
  const auto repository = git::open_enclosing(plan_.own_checkout());
  const std::string place =
      repository ? cat(repository->common_dir, '\0',
                       plan_.own_checkout().lexically_relative(repository->work_tree))
                 : plan_.own_checkout().native();
  return store::key_of("last", cat(place, '\0', prefix_, '\0',
                                   base.empty() ? plan_.base().value_or("") : "", '\0', base));
}

Snapshot Snapshots::build_on(const backend::EngineFacts& engine, const Needs& needs) const {
  const bool has_recipes = !recipes_.empty() && recipes_[0].name != ecosystems::own_fetch;
  Base base = choose_base(plan_, needs, has_recipes, engine, stop_);
  const std::string bare_id = base.id;
  const Tools tools = install_tools(plan_, needs.tools, base, engine, stop_);
  Snapshot made{{.base = base.name,
                 .programs = needs.all_programs(),
                 .tools = tools.reports,
                 .warnings = tools.warnings}};
  made.is_new = add_system_packages(base, plan_, needs, engine, stop_) || tools.any_is_new;
  made.lacks_packages = base.lacks_packages;
  append(made.warnings, base.workplace.warnings);
  append(made.warnings, warnings());
  for (const ecosystems::Recipe& recipe : recipes_) append(made.programs, recipe.programs);
  made.base_id = base.stamp(made.programs);
  const auto add = [&](const std::string& key, const store::Entry& layer) {
    made.layer_keys.push_back(key);
    made.layers.emplace_back(protocol::decode<StoredLayer>(layer.description), layer);
  };
  for (const auto& [key, layer] : tools.layers) {
    add(key, layer);
    add_layer(base.workplace, made.layers.back().first, layer);
    base.tool_keys.push_back(key);
  }
  for (const ecosystems::Recipe& recipe : recipes_) {
    const Fetch fetch(plan_, recipe, base);
    const std::string key = fetch.key();
    const auto stored = [&] {
      return plan_.dependencies.refresh ? std::nullopt : store::find(key);
    };
    auto layer = stored();
    if (!layer) {
      const store::Lock lock(key, stop_);
      layer = stored();
      made.is_new = made.is_new || !layer;
      if (!layer) layer = fetch.run(stop_);
    }
    add(key, *layer);
  }
  const std::array last{key_of_last(""), key_of_last(made.base)};
  if (made.layers.empty() && base.id == bare_id && base.name == plan_.policy.default_image) {
    for (const std::string& key : last) store::remove(key);
    return made;
  }
  made.name = prefix_ + content_hash(made.base_id + join(made.layer_keys, " ")).substr(0, 16);
  const Bytes limit = plan_.policy.snapshot_limit;
  // Each is held until all are written.
  const auto record =
      store::put(key_of_snapshot(made.name), protocol::encode<SnapshotRecord>(made), limit);
  // One note serves all engines, so that a run which finds none need not look for its engine.
  const auto notes = mapped(last, [&](const std::string& key) {
    const auto earlier = store::find(key);
    auto names = earlier ? protocol::decode<Environment>(earlier->description) : Environment();
    names[engine.name()] = made.name;
    return store::put(key, protocol::encode(names), limit);
  });
  return made;
}

// A project's pinned packages often have no wheels for the newest Python that CI tests on, since
// CI may build them from source.
Snapshot Snapshots::build() const {
  Snapshot made;
  const auto build_with = [&](const Needs& needs) {
    with_engine(plan_.policy, stop_, [&](const auto& engine) { made = build_on(engine, needs); });
    return made;
  };
  const std::optional<Needs> older =
      plan_.dependencies.allow_source ? std::nullopt : with_usual_release(needs_);
  const std::string key = store::key_of("older", prefix_);
  if (older && !plan_.dependencies.refresh && store::has(key)) return build_with(*older);
  try {
    return build_with(needs_);
  } catch (const NotRun& failure) {
    if (!older || !contains(failure.what(), "--allow-source")) throw;
  }
  log::info("a package is not built for that release, so trying an older one that CI tests on");
  build_with(*older);
  store::put(key, "", plan_.policy.snapshot_limit);
  return made;
}

std::optional<Snapshot> Snapshots::find() const {
  const auto note = store::find(key_of_last(plan_.dependencies.base_image));
  if (!note) return std::nullopt;
  std::optional<Snapshot> last;
  with_engine(plan_.policy, stop_, [&](const backend::EngineFacts& engine) {
    last = find_snapshot(protocol::decode<Environment>(note->description)[engine.name()]);
    if (!last) return;
    const bool is_there =
        last->base == policy::host_image
            ? stamp_of_programs(workplace_on(plan_, last->base), last->programs) == last->base_id
            : backend::inspect_image(engine, last->base_id, stop_).has_value();
    if (!is_there) last.reset();
  });
  return last;
}

}  // namespace cordon::environment
