#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::pnpm {
namespace {

using Versions = std::map<std::string, std::set<std::string>>;

/// The keys below "packages:". They are "name@1.0.0", or in older formats "/name@1.0.0(peers)" and
/// "/name/1.0.0_peers". pnpm writes one a line, and a YAML parser would take seconds over them.
Versions listed_packages(std::string_view lock) {
  const bool has_slashes = contains_any(lock.substr(0, 22), {"Version: 5", "Version: '5"});
  Versions versions;
  bool in_packages = false;
  for (const auto line : split(lock, '\n')) {
    if (line[0] != ' ') in_packages = trim(line) == "packages:";
    if (!in_packages || line.find_first_not_of(' ') != 2) continue;
    std::string key = replace_all(replace_all(trim(line), "'", ""), "\"", "");
    key = key.substr(key.starts_with('/') ? 1 : 0);
    key = key.substr(0, std::min(key.find('('), key.rfind(':')));
    const auto cut = has_slashes ? key.rfind('/') : key.find('@', 1);
    if (cut != std::string::npos)
      versions[key.substr(0, cut)].insert(key.substr(cut + 1, key.find('_', cut) - cut - 1));
  }
  return versions;
}

/// pnpm puts at the top what a package declares, and those of the others that it hoists. One that
/// was declared when `record` was written is there for that reason alone.
node::Needs needs_in(const Versions& locked, std::string_view record) {
  node::Needs needs{{"", {}}};
  for (const auto& entry : locked) {
    needs[entry.first];
    needs[""].insert(entry.first);
  }
  std::string_view previous;
  for (const auto line : split(record, '\n')) {
    if (trim(line).starts_with("specifier:"))
      needs[""].erase(replace_all(replace_all(trim(previous), "'", ""), ":", ""));
    previous = line;
  }
  return needs;
}

Suggestion suggest(const Files& files) {
  return node::suggest(files, "pnpm", [](const std::string& script, const auto& packages) {
    std::string command = "pnpm";
    for (const node::Package& package : packages)
      command += " --filter " + shell_word("./" + package.folder);
    return cat(command, " run ", script);
  });
}

void inspect(Inspection& inspection) {
  const document::Value manifest = inspection.files.json("package.json");
  node::inspect_common(inspection, false);
  node::check_pinned_manager(inspection, "pnpm");
  inspection.check_version(Finding::Kind::tool, "pnpm", manifest["engines"]["pnpm"].text(),
                           "package.json");
  if (node::installs_itself(inspection)) return;

  const std::string install = "pnpm install --ignore-scripts";
  const std::string remedy = inspection.advice(install);
  const Versions locked = listed_packages(inspection.files.text("pnpm-lock.yaml"));
  const auto dependencies = node::direct_dependencies(inspection);
  // pnpm keeps the lockfile of what it installed.
  const std::string record = "node_modules/.pnpm/lock.yaml";
  const std::string recorded = inspection.read({record})[record];
  Versions installed = listed_packages(recorded);
  for (const node::Dependency& dependency : dependencies) {
    const bool is_from_registry = !contains_any(dependency.range, {":", "/"});
    if (is_from_registry && !is_one_of(dependency.installed, {"", "?"}))
      installed[dependency.name].insert(dependency.installed);
  }
  for (const node::Package& own : node::packages(inspection.files))
    installed.erase(own.manifest["name"].text());
  Words differences;
  for (const auto& [name, versions] : installed) {
    const auto wanted = locked.find(name);
    for (const std::string& version : versions) {
      if (wanted != locked.end() && !wanted->second.contains(version))
        differences.push_back(difference(name, version, join(wanted->second, ", ")));
    }
  }
  inspection.report_drift(differences, "pnpm-lock.yaml", remedy);
  node::Lock lock{.install = install};
  if (inspection.files.has("pnpm-lock.yaml"))
    lock = {"pnpm-lock.yaml", needs_in(locked, recorded), install};
  node::compare_with_tree(inspection, dependencies, lock);
  node::report_absent(inspection, dependencies, remedy);
}

void lend(const Files& files, Loan& loan) {
  node::lend_from_corepack(files, "pnpm", loan);
  // pnpm keeps here the versions that it switches to.
  const std::string pinned = node::pinned_version(files);
  const fs::path data = Home{"XDG_DATA_HOME", ".local/share"}.path();
  const fs::path home = host::variable("PNPM_HOME").value_or(data / "pnpm");
  for (const char* package : {"pnpm", "@pnpm+linux-x64", "@pnpm+linux-arm64"}) {
    const fs::path program = home / ".tools" / package / pinned / "bin/pnpm";
    if (!pinned.empty() && host::status_of(program)) loan.programs.push_back(program);
  }
}

/// The major version that writes the lockfile's format.
std::string usual_version(const Files& files) {
  const std::string start = replace_all(files.text("pnpm-lock.yaml").substr(0, 24), "'", "");
  return contains(start, "Version: 5.4") ? "7"
         : contains(start, "Version: 5") ? "6"
         : contains(start, "Version: 6") ? "8"
                                         : "10";
}

Recipe recipe(const Files& files, const project::Config& /*config*/) {
  Recipe made = node::recipe(files, "pnpm-lock.yaml",
                             "pnpm@" + node::wanted_version(files, usual_version(files)));
  made.commands.push_back(node::take_native_program("pnpm"));
  for (const std::string prefix : {"npm_config_", "pnpm_config_"})
    made.use.env[prefix + "store_dir"] = "/cordon-deps/.cache/pnpm";
  made.use.env["pnpm_config_verify_deps_before_run"] = "false";
  // Otherwise each of its commands asks the registry how old the locked versions are.
  made.use.env["pnpm_config_trust_lockfile"] = "true";
  made.commands.push_back(cat("pnpm install --ignore-scripts --reporter=append-only --",
                              files.has("pnpm-lock.yaml") ? "" : "no-", "frozen-lockfile"));
  if (!files.has("pnpm-lock.yaml")) made.kept.emplace_back("workspace/pnpm-lock.yaml");
  const bool has_members = node::packages(files).size() > 1;
  node::add_dependency_scripts(made, files,
                               has_members ? "pnpm --recursive rebuild" : "pnpm rebuild");
  node::add_prepare_scripts(made);
  // It links the programs of the workspace's own packages, whose files the fetch lacked.
  if (has_members) made.use.install = {"pnpm install --offline --ignore-scripts --frozen-lockfile"};
  node::add_scripts_of_workspace(made, files);
  return made;
}

}  // namespace

extern const Ecosystem ecosystem = node::completed({.name = "pnpm",
                                                    .fetched_with = "npm",
                                                    .suggest = suggest,
                                                    .inspect = inspect,
                                                    .lend = lend,
                                                    .recipe = recipe});

}  // namespace cordon::ecosystems::pnpm
