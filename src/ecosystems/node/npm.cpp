#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::npm {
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
  for (fs::path folder = dependency.folder;; folder = folder.parent_path()) {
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
      if (found == locked.end()
              ? !(*entry)["peerDependenciesMeta"][peer.key]["optional"].is_true()
              : violates((*found->second)["version"].text(), peer.value.text(), Dialect::semver))
        return true;
    }
  }
  return false;
}

std::string name_at(const std::string& folder) {
  const auto at = folder.rfind("node_modules/");
  return at == std::string::npos ? "" : folder.substr(at + 13);
}

node::Needs needs_in(const document::Value& lock) {
  if (lock.is_null()) return {};
  Locked all = locked_packages(lock);
  for (const document::Member& entry : lock["packages"].members()) {
    if (!entry.key.empty()) all.emplace(entry.key, &entry.value);  // Linked folders too.
  }
  node::Needs needs{{"", {}}};
  for (const auto& [folder, entry] : all) {
    auto& names = needs[name_at(folder)];
    for (const char* key : {"requires", "dependencies", "optionalDependencies", "peerDependencies",
                            "devDependencies"}) {
      for (const document::Member& member : (*entry)[key].members()) names.insert(member.key);
    }
    // A lockfile of version 1 does not say whose peer a package is.
    if (lock.find("packages") == nullptr) needs[""].insert(name_at(folder));
  }
  return needs;
}

/// npm keeps a lockfile of what it installed.
document::Value record_of_install(const Inspection& inspection) {
  const std::string path = "node_modules/.package-lock.json";
  const std::string text = inspection.read({path})[path];
  return text.empty()
             ? document::Value()
             : document::parse(text, document::Comments::refuse, document::Duplicates::keep);
}

/// Another commit or archive may have the same version.
bool has_other_content(const document::Value& locked, const document::Value& installed) {
  const auto mark_of = [](const document::Value& entry) {
    const std::string& source = entry["resolved"].text();
    const std::string& digest = entry["integrity"].text();
    if (source.starts_with("git")) return source.substr(source.find('#') + 1);
    return digest.starts_with("sha512-") ? digest.substr(0, digest.find(' ')) : "";
  };
  return !mark_of(locked).empty() && !mark_of(installed).empty() &&
         locked["version"].text() == installed["version"].text() &&
         mark_of(locked) != mark_of(installed);
}

std::string lockfile_of(const Files& files) {
  return files.has("npm-shrinkwrap.json") ? "npm-shrinkwrap.json" : "package-lock.json";
}

Suggestion suggest(const Files& files) {
  return node::suggest(files, "npm", [](const std::string& script, const auto& packages) {
    std::string command = "npm run " + script;
    for (const node::Package& package : packages) command += " -w " + shell_word(package.folder);
    return command;
  });
}

void inspect(Inspection& inspection) {
  const document::Value manifest = inspection.files.json("package.json");
  inspection.env.emplace("NPM_CONFIG_UPDATE_NOTIFIER", "false");
  node::inspect_common(inspection, false);
  inspection.check_version(Finding::Kind::note, "npm", manifest["engines"]["npm"].text(),
                           "package.json");
  if (const document::Value& runtime = manifest["devEngines"]["runtime"];
      runtime["name"].text() == "node" && !is_one_of(runtime["onFail"].text(), {"warn", "ignore"}))
    inspection.check_version(Finding::Kind::tool, "node", runtime["version"].text(), "devEngines");
  if (node::installs_itself(inspection)) return;

  const std::string lockfile = lockfile_of(inspection.files);
  const document::Value lock = inspection.files.json(lockfile);
  const Locked locked = locked_packages(lock);
  const auto installed =
      node::installed_versions(inspection, mapped(locked, &Locked::value_type::first));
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
      compare(name_at(folder), found->second, *entry);
  }
  const document::Value record = record_of_install(inspection);
  for (const document::Member& entry : record["packages"].members()) {
    const auto wanted = locked.find(entry.key);
    if (wanted != locked.end() && has_other_content(*wanted->second, entry.value))
      differences.insert(name_at(entry.key) + " (locked: other content)");
  }
  // Another lockfile may have put a package where this one has none, and Node finds that first.
  for (const node::Dependency& dependency : dependencies) {
    if (const document::Value* entry = locked_for(dependency, locked))
      compare(dependency.name, dependency.installed, *entry);
  }
  const std::string options =
      cat(" --ignore-scripts", has_peer_conflict(locked, manifest) ? " --legacy-peer-deps" : "");
  const std::string remedy =
      inspection.advice(cat(lock.is_null() ? "npm install" : "npm ci", options));
  inspection.report_drift({differences.begin(), differences.end()}, lockfile, remedy);
  node::compare_with_tree(inspection, dependencies,
                          {lock.is_null() ? "" : lockfile, needs_in(lock.is_null() ? record : lock),
                           "npm install" + options});
  node::report_absent(inspection, dependencies, remedy);
}

// npm 10 refuses many lockfiles that npm 11 wrote. A mirror may lack the newer one.
constexpr const char* bring_npm_11 = R"sh(case $(npm --version)/$(node --version) in
  10.*/v20.1[7-9].* | 10.*/v20.[2-9][0-9].* | 10.*/v22.9.* | 10.*/v22.[1-9][0-9].* | 10.*/v2[3-9].*)
    npm install --global --prefix /cordon-deps npm@11 || true
esac)sh";

Recipe recipe(const Files& files, const project::Config& /*config*/) {
  const std::string pinned = node::wanted_version(files, "");
  Recipe made = node::recipe(files, lockfile_of(files), pinned.empty() ? "" : "npm@" + pinned);
  if (!made.is_pinned) made.date_variable = "npm_config_before";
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
  node::add_scripts_through_npm(made, files);
  node::add_prepare_scripts(made);
  return made;
}

}  // namespace

extern const Ecosystem ecosystem =
    node::completed({.name = "npm", .suggest = suggest, .inspect = inspect, .recipe = recipe});

}  // namespace cordon::ecosystems::npm
