// Yarn 1, and the later ones with node_modules or with Plug'n'Play.
#include <array>
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::yarn {
namespace {

/// For each name, the version that each of its ranges is locked to.
using Locked = std::map<std::string, std::map<std::string, std::string>>;

/// Both formats have lines `a@^1, a@^1.2:`, each with an indented `version` below it.
Locked locked_packages(std::string_view lock) {
  Locked locked;
  std::string keys;
  for (const auto line : split(lock, '\n')) {
    if (line[0] != ' ') keys = replace_all(line.substr(0, line.rfind(':')), "\"", "");
    if (!line.starts_with("  version")) continue;
    const std::string version =
        replace_all(trim(line.substr(std::min(line.size(), {10}))), "\"", "");
    for (auto key : split(keys, ',')) {
      key = trim(key);
      const auto at = key.find('@', 1);
      if (at == std::string_view::npos || contains(version, "use.local")) continue;
      auto range = key.substr(at + 1);
      if (range.starts_with("npm:")) range.remove_prefix(4);
      locked[std::string(key.substr(0, at))][std::string(range)] =
          version.substr(0, version.find('+'));
    }
  }
  return locked;
}

/// Below each entry of Yarn 1 are the packages that it needs. Later versions leave out those that a
/// setting adds, so there the project needs all.
node::Needs needs_in(std::string_view lock) {
  node::Needs needs;
  const bool needs_all = contains(lock, "\n__metadata:");
  std::set<std::string> names;
  for (const auto line : split(lock, '\n')) {
    const std::string plain = replace_all(line, "\"", "");
    if (line[0] != ' ') {
      names.clear();
      for (const auto key : split(plain, ','))
        names.emplace(trim(key).substr(0, trim(key).find('@', 1)));
      for (const std::string& name : names) needs[name];
      if (needs_all) needs[""].insert(names.begin(), names.end());
    } else if (line.starts_with("    ")) {
      for (const std::string& name : names)
        needs[name].emplace(trim(plain).substr(0, trim(plain).find(' ')));
    }
  }
  return needs;
}

bool is_berry(const Files& files) {
  const std::string wanted = find_version(node::wanted_version(files, ""));
  if (!wanted.empty()) return major_version(wanted) != "1";
  return contains(files.text("yarn.lock"), "\n__metadata:");
}

/// What is between each `opening` and the next double quote.
Words quoted_after(std::string_view text, std::string_view opening) {
  Words found;
  for (auto at = text.find(opening); at != std::string_view::npos; at = text.find(opening)) {
    text.remove_prefix(at + opening.size());
    found.emplace_back(text.substr(0, text.find('"')));
  }
  return found;
}

Words archives_of(std::string_view loader) {
  std::set<std::string> archives;
  for (const std::string& location : quoted_after(loader, "\"packageLocation\": \"")) {
    const auto end = location.find(".zip/");
    if (end != std::string::npos && !contains(location, "__virtual__"))
      archives.insert(location.substr(0, end + 4));
  }
  return {archives.begin(), archives.end()};
}

/// The loader lists each package as ["name", "npm:1.0.0"], and names the archive that holds it.
void inspect_loader(Inspection& inspection, const Locked& locked, const std::string& install) {
  const std::string remedy = inspection.advice(install);
  const std::string loader = inspection.read({".pnp.cjs"})[".pnp.cjs"];
  Words differences;
  Words missing;
  for (const auto& [name, ranges] : locked) {
    const Words found = quoted_after(loader, cat("[\"", name, "\", \"npm:"));
    const auto is_locked = [&, &wanted = ranges](const std::string& version) {
      return any_of(wanted, [&](const auto& entry) { return version.starts_with(entry.second); });
    };
    const auto other = std::find_if_not(found.begin(), found.end(), is_locked);
    if (other != found.end())
      differences.push_back(difference(name, *other, ranges.begin()->second));
  }
  for (const node::Package& package : node::packages(inspection.files)) {
    for (const char* key : {"dependencies", "devDependencies"}) {
      for (const document::Member& member : package.manifest[key].members()) {
        if (!contains(loader, cat("[\"", member.key, "\", "))) missing.push_back(member.key);
        const Words found = quoted_after(loader, cat("[\"", member.key, "\", \"npm:"));
        const auto is_outside = [&](const std::string& version) {
          return violates(version, member.value.text(), Dialect::semver);
        };
        if (!found.empty() && all_of(found, is_outside) &&
            !contains(inspection.files.text("package.json"), "\"resolutions\""))
          differences.push_back(
              cat(member.key, " ", found[0], " (declared: ", member.value.text(), ")"));
      }
    }
  }
  const std::string lock = inspection.files.text("yarn.lock");
  const Words archives = archives_of(loader);
  // The loader would go on serving a package that the lockfile no longer has.
  for (const std::string& archive : archives) {
    const auto at = loader.find(archive + "/node_modules/") + archive.size() + 14;
    const std::string name =
        loader.substr(std::min(at, loader.size()), loader.find("/\"", at) - at);
    if (contains(archive, "-npm-") && !contains(lock, cat("\"", name, "@")))
      differences.push_back(name + " (no longer locked)");
  }
  inspection.report_drift(differences, "yarn.lock", remedy);
  inspection.report_missing(missing, "package.json", remedy);
  // Those for other platforms are never fetched, so one that is there shows that the cache is.
  if (!archives.empty() &&
      !inspection.ask_shell(R"(for f; do [ -e "$f" ] && exit 0; done; exit 1)", archives).ok)
    inspection.report_missing({"packages in Yarn's global cache"}, ".pnp.cjs",
                              "pass --toolchain auto");
}

void inspect_node_modules(Inspection& inspection, const Locked& locked,
                          const std::string& install) {
  const std::string remedy = inspection.advice(install);
  const auto dependencies = node::direct_dependencies(inspection);
  std::map<std::string, std::string> differences;
  const Words folders = mapped(locked, [](auto& entry) { return "node_modules/" + entry.first; });
  for (const auto& [folder, version] : node::installed_versions(inspection, folders)) {
    const auto ranges = locked.find(folder.substr(folder.find('/') + 1));
    if (ranges == locked.end() || version == "?" ||
        any_of(ranges->second,
               [&, &found = version](const auto& entry) { return entry.second == found; }))
      continue;
    differences[ranges->first] = difference(ranges->first, version, ranges->second.begin()->second);
  }
  for (const node::Dependency& dependency : dependencies) {
    const auto ranges = locked.find(dependency.name);
    if (ranges == locked.end() || is_one_of(dependency.installed, {"", "?"})) continue;
    const auto wanted = ranges->second.find(dependency.range);
    if (wanted != ranges->second.end() && wanted->second != dependency.installed)
      differences[dependency.name] =
          difference(dependency.name, dependency.installed, wanted->second);
  }
  const document::Value manifest = inspection.files.json("package.json");
  for (const document::Member& forced : manifest["resolutions"].members())
    differences.erase(forced.key);
  for (const node::Package& own : node::packages(inspection.files))
    differences.erase(own.manifest["name"].text());
  const Words texts = mapped(differences, [](const auto& entry) { return entry.second; });
  inspection.report_drift(texts, "yarn.lock", remedy);
  const std::string lock = inspection.files.text("yarn.lock");
  node::compare_with_tree(inspection, dependencies,
                          {lock.empty() ? "" : "yarn.lock", needs_in(lock), install});
  node::report_absent(inspection, dependencies, remedy);
}

Suggestion suggest(const Files& files) {
  const bool sorts_itself = is_berry(files);
  return node::suggest(files, "yarn", [&](const std::string& script, const auto& packages) {
    if (sorts_itself) return "yarn workspaces foreach --all --topological-dev run " + script;
    // Yarn 1 has no way to pass over a package that lacks the script.
    Words commands;
    for (const node::Package& package : packages)
      commands.push_back(cat("yarn --cwd ", shell_word(package.folder), " run ", script));
    return join(commands, " && ");
  });
}

void inspect(Inspection& inspection) {
  const Files& files = inspection.files;
  const bool berry = is_berry(files);
  node::inspect_common(inspection, !berry && inspection.calls_program("yarn") &&
                                       !contains(files.text(".yarnrc"), "ignore-engines"));
  // The project then brings its own Yarn, which is its code and so cannot be asked.
  if (!contains(files.text(".yarnrc.yml"), "yarnPath:") &&
      !contains(files.text(".yarnrc"), "yarn-path"))
    node::check_pinned_manager(inspection, "yarn");
  if (node::installs_itself(inspection)) return;
  const std::string install =
      berry ? "yarn install --mode=skip-build" : "yarn install --ignore-scripts";
  const Locked locked = locked_packages(files.text("yarn.lock"));
  (files.has(".pnp.cjs") ? inspect_loader : inspect_node_modules)(inspection, locked, install);
}

std::optional<Installed> borrow(const Files& files, const std::string& path) {
  const auto is_it = [whole = "/" + path](const char* end) { return whole.ends_with(end); };
  if (is_it("/.yarn/releases")) return {{.has_packages = false}};
  const bool is_yarns =
      any_of(std::array{"/.pnp.cjs", "/.pnp.loader.mjs", "/.pnp.data.json", "/.yarn",
                        "/.yarn/cache", "/.yarn/unplugged", "/.yarn/install-state.gz"},
             is_it);
  return is_yarns ? Installed() : node::borrow(files, path);
}

/// The loader knows each archive in the global cache by its path relative to the project.
void lend(const Files& files, Loan& loan) {
  node::lend_from_corepack(files, "yarn", loan);
  const auto home = host::home_folder().value_or("/");
  const auto data = host::variable("XDG_DATA_HOME");
  const fs::path global =
      host::variable("YARN_GLOBAL_FOLDER")
          .value_or(data ? fs::path(*data) / "yarn/berry" : home / ".yarn/berry");
  const auto cache = host::real_path(global / "cache");
  if (!cache) return;
  bool any = false;
  for (const std::string& archive : archives_of(files.text(".pnp.cjs"))) {
    const fs::path source = *cache / base_name(archive);
    if (path_from(files.root() / files.folder(), archive) != source || !fs::is_regular_file(source))
      continue;
    loan.copied[cat("yarn/", base_name(archive))] = source;
    any = true;
  }
  if (!any) return;
  loan.mounts.push_back({"yarn", *cache});
  loan.needs_host_path = true;
}

// Yarn 1 goes to the address in its lockfile, whatever the registry.
constexpr const char* install_with_yarn_1 =
    R"sh(registry=${CORDON_MIRROR_NPM:-https://registry.npmjs.org}
[ ! -f yarn.lock ] || sed -i -E "s#https?://registry.(yarnpkg.com|npmjs.org)/#${registry%/}/#" yarn.lock
YARN_REGISTRY=$registry yarn install --ignore-scripts --ignore-engines --non-interactive --production=false \
  --network-timeout 300000)sh";

Recipe recipe(const Files& files, const project::Config& /*config*/) {
  const std::string pinned = node::wanted_version(files, "");
  const bool brings_its_own = contains(files.text(".yarnrc.yml"), "yarnPath:");
  if (!is_berry(files) && !brings_its_own) {
    Recipe made = node::recipe(files, "yarn.lock", "yarn@" + (pinned.empty() ? "1" : pinned));
    made.commands.emplace_back(install_with_yarn_1);
    // It has no command that only runs the scripts.
    node::add_scripts_through_npm(made, files);
    node::add_prepare_scripts(made);
    return made;
  }
  Recipe made = node::recipe(
      files, "yarn.lock",
      brings_its_own ? "yarn@1" : "@yarnpkg/cli-dist@" + (pinned.empty() ? "4" : pinned));
  made.use.env.insert(
      {{"YARN_GLOBAL_FOLDER", "/cordon-deps/yarn"}, {"YARN_ENABLE_TELEMETRY", "0"}});
  made.fetch_env.insert({{"YARN_ENABLE_IMMUTABLE_INSTALLS", "false"},
                         {"YARN_ENABLE_HARDENED_MODE", "0"},
                         {"YARN_ENABLE_NETWORK", "1"}});
  made.commands.emplace_back(
      "case $(yarn --version) in 2.*) yarn install --skip-builds;; *) yarn install "
      "--mode=skip-build;; esac");
  append(made.kept, {"workspace/.pnp.*", "workspace/.yarn/cache", "workspace/.yarn/unplugged",
                     "workspace/.yarn/install-state.gz"});
  if (trim(files.text("yarn.lock")).empty()) {
    made.is_pinned = false;
    made.kept.emplace_back("workspace/yarn.lock");
  }
  made.use.install = {"YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"};
  // It remembers which packages it has built, so the second time it builds only the workspace's.
  node::add_dependency_scripts(made, files, made.use.install[0]);
  made.use.apart.warning = "only --mode scratch installs what Yarn 2 and later fetched";
  return made;
}

}  // namespace

extern const Ecosystem ecosystem = node::completed({.name = "yarn",
                                                    .fetched_with = "npm",
                                                    .suggest = suggest,
                                                    .inspect = inspect,
                                                    .borrow = borrow,
                                                    .lend = lend,
                                                    .recipe = recipe});

}  // namespace cordon::ecosystems::yarn
