#include "ecosystems/node.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"
#include "text/version.hpp"

namespace cordon::ecosystems {
namespace for_npm {
namespace {

/// By folder, such as "node_modules/a/node_modules/b".
using Locked = std::map<std::string, const document::Value*>;

/// A lockfile of version 1 has only this tree.
void add_tree(const document::Value& dependencies, const std::string& folder, Locked& locked) {
  for (const document::Member& entry : dependencies.members()) {
    const std::string path = child_path(folder, "node_modules/" + entry.key);
    locked[path] = &entry.value;
    add_tree(entry.value["dependencies"], path, locked);
  }
}

Locked locked_packages(const document::Value& lock) {
  Locked locked;
  for (const document::Member& entry : lock["packages"].members()) {
    if (contains(entry.key, "node_modules/")) locked[entry.key] = &entry.value;
  }
  if (lock.find("packages") == nullptr) add_tree(lock["dependencies"], "", locked);
  return locked;
}

const document::Value* locked_for(const node::Dependency& dependency, const Locked& locked) {
  for (std::filesystem::path folder = dependency.folder;; folder = folder.parent_path()) {
    const auto found = locked.find(child_path(folder.native(), "node_modules/" + dependency.name));
    if (found != locked.end()) return found->second;
    if (!folder.has_relative_path()) return nullptr;
  }
}

/// npm refuses to install such a lockfile unless it is told to overlook peers.
bool has_peer_conflict(const Locked& locked, const document::Value& manifest) {
  for (const auto& [folder, entry] : locked) {
    const auto name = std::string_view(folder).substr(folder.find('/') + 1);
    if (manifest["dependencies"].find(name) == nullptr &&
        manifest["devDependencies"].find(name) == nullptr)
      continue;
    for (const document::Member& peer : (*entry)["peerDependencies"].members()) {
      if (locked.contains(cat(folder, "/node_modules/", peer.key))) continue;
      const auto found = locked.find("node_modules/" + peer.key);
      if (found == locked.end() ? !(*entry)["peerDependenciesMeta"][peer.key]["optional"].is_true()
                                : violates((*found->second)["version"].text(), peer.value.text()))
        return true;
    }
  }
  return false;
}

std::string lockfile_of(const Files& files) {
  return files.has("npm-shrinkwrap.json") ? "npm-shrinkwrap.json" : "package-lock.json";
}

bool detect(const Files& files) {
  return node::manager(files) == "npm";
}

Suggestion suggest(const Files& files) {
  return node::suggest(files, {"npm", [](const std::string& script, const auto& packages) {
                                 std::string command = "npm run " + script;
                                 for (const node::Package& package : packages)
                                   command += " -w " + shell_word(package.folder);
                                 return command;
                               }});
}

void inspect(Inspection& inspection) {
  const document::Value manifest = inspection.files.json("package.json");
  inspection.env.emplace("NPM_CONFIG_UPDATE_NOTIFIER", "false");
  node::check_engines(inspection, manifest, false);
  inspection.check_version(Finding::Kind::note, "npm", manifest["engines"]["npm"].text(),
                           "package.json");
  if (const document::Value& runtime = manifest["devEngines"]["runtime"];
      runtime["name"].text() == "node" && !is_one_of(runtime["onFail"].text(), {"warn", "ignore"}))
    inspection.check_version(Finding::Kind::tool, "node", runtime["version"].text(), "devEngines");
  if (node::installs_itself(inspection)) return;

  const std::string lockfile = lockfile_of(inspection.files);
  const document::Value lock = inspection.files.json(lockfile);
  const Locked locked = locked_packages(lock);
  Words folders;
  for (const auto& entry : locked) folders.push_back(entry.first);
  const auto installed = node::installed_versions(inspection, folders);
  const auto dependencies = node::direct_dependencies(inspection);
  std::set<std::string> differences;
  const auto compare = [&](std::string_view name, const std::string& found,
                           const document::Value& entry) {
    // Links, and the addresses that stand for versions in old lockfiles, have nothing to compare.
    const std::string& version = entry["version"].text();
    if (!is_one_of(found, {"", "?"}) && !version.empty() && !contains(version, ":") &&
        found != version.substr(0, version.find('+')))
      differences.insert(difference(name, found, version));
  };
  for (const auto& [folder, entry] : locked) {
    if (const auto found = installed.find(folder); found != installed.end())
      compare(folder.substr(folder.rfind("node_modules/") + 13), found->second, *entry);
  }
  // Another lockfile may have put a package where this one has none, and Node finds that first.
  for (const node::Dependency& dependency : dependencies) {
    if (const document::Value* entry = locked_for(dependency, locked))
      compare(dependency.name, dependency.installed, *entry);
  }
  const std::string remedy = node::install_advice(
      inspection, cat(lock.is_null() ? "npm install" : "npm ci", " --ignore-scripts",
                      has_peer_conflict(locked, manifest) ? " --legacy-peer-deps" : ""));
  inspection.report_drift({differences.begin(), differences.end()}, lockfile, remedy);
  node::report_absent(inspection, dependencies, !lock.is_null(), remedy);
}

// npm 10 refuses many lockfiles that npm 11 wrote. A mirror may lack the newer one.
constexpr const char* bring_npm_11 = R"sh(case $(npm --version)/$(node --version) in
  10.*/v20.1[7-9].* | 10.*/v20.[2-9][0-9].* | 10.*/v22.9.* | 10.*/v22.[1-9][0-9].* | 10.*/v2[3-9].*)
    npm install --global --prefix /cordon-deps npm@11 || true
esac)sh";

Recipe recipe(const Files& files, const project::Config& /*config*/) {
  const std::string pinned = node::pinned_version(files.json("package.json"));
  Recipe made = node::recipe(files, lockfile_of(files), pinned.empty() ? "" : "npm@" + pinned);
  if (made.commands.empty()) return made;
  if (pinned.empty()) made.commands.emplace_back(bring_npm_11);
  const document::Value lock = files.json(lockfile_of(files));
  // npm runs the prepare script of a link or of a git dependency whatever it is told.
  made.fetch_env["npm_config_script_shell"] = "/bin/true";
  made.runs_no_code = !lock.is_null() && pinned.empty();
  for (const auto& [folder, entry] : locked_packages(lock)) {
    for (const char* key : {"resolved", "version"}) {
      const std::string& source = (*entry)[key].text();
      if (source.starts_with("http")) made.locked_urls.push_back(source);
      if (contains(source, "#") || (source.starts_with("git") && contains(source, ":")))
        made.runs_no_code = false;
    }
  }
  if (made.runs_no_code) made.fetch_env["npm_config_git"] = "/bin/false";
  const std::string install = cat(lock.is_null() ? "npm install" : "npm ci", " --include=dev");
  made.commands.push_back(cat(install,
                              R"( || { grep -qE 'ERESOLVE|EUSAGE' "$npm_config_cache"/_logs/* && )",
                              install, " --legacy-peer-deps; }"));
  node::add_scripts(made, files, "npm");
  return made;
}

}  // namespace
}  // namespace for_npm

const Ecosystem npm{.name = "npm",
                    .programs = node::programs(),
                    .detect = for_npm::detect,
                    .suggest = for_npm::suggest,
                    .inspect = for_npm::inspect,
                    .expand = node::expand,
                    .borrow = node::borrow,
                    .recipe = for_npm::recipe};

}  // namespace cordon::ecosystems
