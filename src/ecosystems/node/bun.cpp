#include "ecosystems/node/node.hpp"
#include "importers/version_files.hpp"

namespace cordon::ecosystems::bun {
namespace {

/// bun.lockb is binary, and is not read.
document::Value read_lock(const Files& files) {
  const std::string text = files.text("bun.lock");
  return trim(text).empty()
             ? document::Value()
             : document::parse(text, document::Comments::allow, document::Duplicates::keep);
}

/// An entry starts with "name@version". Empty for a package that is not from a registry.
std::string version_in(const document::Value& entry) {
  const std::string whole = entry.items().empty() ? "" : entry.items()[0].text();
  const std::string version = whole.substr(std::min(whole.find('@', 1), whole.size() - 1) + 1);
  return satisfies(version, "*", Dialect::semver).has_value() &&
                 !contains_any(version, {":", "/", ".tgz"})
             ? version.substr(0, version.find('+'))
             : "";
}

/// A key is the names on the way to a package, as in "a/@scope/b".
Words names_in(std::string_view key) {
  Words names;
  for (const auto part : split(key, '/')) {
    const bool ends_a_scope =
        !names.empty() && names.back().starts_with('@') && !contains(names.back(), "/");
    if (ends_a_scope) {
      names.back() += cat('/', part);
    } else {
      names.emplace_back(part);
    }
  }
  return names;
}

node::Needs needs_in(const document::Value& lock) {
  if (lock.is_null()) return {};
  node::Needs needs{{"", {}}};
  for (const auto& [key, entry] : lock["packages"].members()) {
    const Words way = names_in(key);
    auto& names = needs[way.empty() ? "" : way.back()];
    for (const document::Value& part : entry.items()) {
      for (const char* kind : {"dependencies", "optionalDependencies", "peerDependencies"}) {
        for (const document::Member& member : part[kind].members()) names.insert(member.key);
      }
    }
  }
  return needs;
}

Words differences_from(const document::Value& lock, const Inspection& inspection,
                       const std::vector<node::Dependency>& dependencies) {
  const document::Value& locked = lock["packages"];
  std::set<std::string> differences;
  const auto compare = [&](const std::string& name, const std::string& found,
                           const std::string& version) {
    if (!is_one_of(found, {"", "?"}) && !version.empty() && found != version)
      differences.insert(difference(name, found, version));
  };
  std::map<std::string, const document::Member*> by_folder;
  for (const document::Member& entry : locked.members()) {
    const Words way = names_in(entry.key);
    if (way.empty()) continue;
    by_folder["node_modules/" + join(way, "/node_modules/")] = &entry;
    // Where the isolated linker puts those that no other package of their name hides.
    if (way.size() == 1) by_folder["node_modules/.bun/node_modules/" + way[0]] = &entry;
  }
  const Words folders = mapped(by_folder, [](const auto& entry) { return entry.first; });
  for (const auto& [folder, version] : node::installed_versions(inspection, folders)) {
    const auto entry = by_folder.find(folder);
    if (entry == by_folder.end()) continue;
    const std::string name = names_in(entry->second->key).back();
    const auto is_it = [&, &found = version](const document::Member& other) {
      return ("/" + other.key).ends_with("/" + name) && version_in(other.value) == found;
    };
    if (!contains(folder, "/.bun/") || none_of(locked.members(), is_it))
      compare(name, version, version_in(entry->second->value));
  }
  for (const node::Dependency& dependency : dependencies) {
    const std::string& member = lock["workspaces"][dependency.folder]["name"].text();
    const document::Value* own =
        dependency.folder.empty() ? nullptr : locked.find(child_path(member, dependency.name));
    compare(dependency.name, dependency.installed,
            version_in(own != nullptr ? *own : locked[dependency.name]));
  }
  return {differences.begin(), differences.end()};
}

Suggestion suggest(const Files& files) {
  Suggestion made = node::suggest(files, "bun", [](const std::string& script, const auto& all) {
    const auto command_for = [&](const node::Package& package) {
      return cat("bun run --cwd ", shell_word("./" + package.folder), " ", script);
    };
    return join(mapped(all, command_for), " && ");
  });
  made.programs = {"bun"};
  if (made.no_tests.empty()) return made;
  const bool has_tests = any_of(files.list(), [](const std::string& path) {
    const std::string stem = fs::path(path).stem();
    return contains_any(fs::path(path).extension().native(), {"js", "ts"}) &&
           is_one_of(stem.substr(stem.size() - std::min<std::size_t>(stem.size(), 5)),
                     {".test", "_test", ".spec", "_spec"});
  });
  if (has_tests || made.has_runner) made.commands = {"bun test"};
  if (has_tests) made.no_tests.clear();
  return made;
}

void inspect(Inspection& inspection) {
  const Files& files = inspection.files;
  node::inspect_common(inspection, false);
  for (const std::string& range :
       {node::pinned_version(files), files.json("package.json")["engines"]["bun"].text()})
    inspection.check_version(Finding::Kind::note, "bun", range, "package.json");
  if (node::installs_itself(inspection)) return;
  const std::string install = "bun install --ignore-scripts";
  const std::string remedy = inspection.advice(install);
  const document::Value lock = read_lock(files);
  const auto dependencies = node::direct_dependencies(inspection);
  inspection.report_drift(differences_from(lock, inspection, dependencies), "bun.lock", remedy);
  node::compare_with_tree(inspection, dependencies,
                          {lock.is_null() ? "" : "bun.lock", needs_in(lock), install});
  node::report_absent(inspection, dependencies, remedy);
}

/// The one that the project's own files state, unless the config chooses.
std::string version_to_fetch(const Files& files, const project::Config& config) {
  const Installable* bun = installable("bun");
  const auto is_bun = [&](const auto& named) { return installable(named.name) == bun; };
  const auto has_an_axis = [&](const project::Profile& profile) {
    return any_of(profile.matrix, [&](const project::Axis& axis) {
      return axis.kind == project::Axis::Kind::tool && is_bun(axis);
    });
  };
  if (any_of(config.tools, is_bun) || any_of(config.profiles, has_an_axis)) return "";
  std::vector<Tool> stated = importers::read_version_files(files);
  append(stated, {{"bun", node::wanted_version(files, "")},
                  {"bun", files.json("package.json")["engines"]["bun"].text()}});
  for (const Tool& tool : stated) {
    const auto version = is_bun(tool) ? bun->read_version(tool.version) : std::nullopt;
    if (version) return *version;
  }
  return "";
}

Recipe recipe(const Files& files, const project::Config& config) {
  const std::string lockfile =
      files.has("bun.lockb") && !files.has("bun.lock") ? "bun.lockb" : "bun.lock";
  // conda-forge has few of its releases, and npm's registry has all.
  const std::string version = version_to_fetch(files, config);
  Recipe made = node::recipe(files, lockfile, version.empty() ? "" : "bun@" + version);
  if (made.commands.empty()) return made;
  (version.empty() ? made.programs : made.brings).emplace_back("bun");
  if (!version.empty())
    made.commands.push_back(node::take_native_program("bun") +
                            " && ln -sf bun /cordon-deps/bin/bunx");
  made.add_input(files, "bunfig.toml");
  made.fetch_env["BUN_INSTALL_CACHE_DIR"] = "/cordon-deps/.cache/bun";
  made.commands.push_back(
      cat("bun install --ignore-scripts", files.has(lockfile) ? " --frozen-lockfile" : ""));
  node::add_scripts_through_npm(made, files);
  return made;
}

}  // namespace

extern const Ecosystem ecosystem =
    node::completed({.name = "bun",
                     .fetched_with = "npm",
                     .installs = {{.name = "bun",
                                   .programs = {"bun", "bunx"},
                                   .version_files = {".bun-version"},
                                   .packages = {"bun {}"},
                                   .finish = "ln -sf bun cordon/bin/bunx"}},
                     .suggest = suggest,
                     .inspect = inspect,
                     .recipe = recipe});

}  // namespace cordon::ecosystems::bun
