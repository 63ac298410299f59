// Whether what is in node_modules is what the tree declares.
#include <algorithm>

#include "base/text/hash.hpp"
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::node {
namespace {

/// An override may give a package any version.
bool is_overridden(const Files& files, const std::string& name) {
  const document::Value manifest = files.json("package.json");
  const std::string settings = files.text("pnpm-workspace.yaml");
  return contains(
      cat(document::serialize(manifest["overrides"]), document::serialize(manifest["resolutions"]),
          document::serialize(manifest["pnpm"]["overrides"]),
          settings.substr(std::min(settings.find("overrides:"), settings.size()))),
      name);
}

/// Without an alias's name, and from pnpm's catalog where it refers to that.
std::string range_of(const Files& files, const Dependency& dependency) {
  const std::string& range = dependency.range;
  if (range.starts_with("npm:"))
    return range.substr(std::max<std::size_t>(range.rfind('@') + 1, 4));
  const auto settings =
      range.starts_with("catalog:") ? files.read("pnpm-workspace.yaml") : std::nullopt;
  if (!settings) return range;
  const document::Value all = document::parse_yaml(*settings);
  const std::string name = range.substr(8);
  return (name.empty() ? all["catalog"] : all["catalogs"][name])[dependency.name].text();
}

/// What is wrong with an installed dependency that is none of the workspace's packages.
std::string moved_pin(const Files& files, const Dependency& dependency, const Lock& lock) {
  const std::string range = range_of(files, dependency);
  if (range.starts_with("file:")) {
    const std::string archive = path_from(dependency.folder, range.substr(5));
    const bool is_archive = archive.ends_with("gz") && !archive.starts_with('/') &&
                            !is_within(archive, "..") && files.has(archive);
    const bool has_digest = is_archive && !is_one_of(lock.file, {"", "yarn.lock", "bun.lock"});
    return has_digest && !contains(files.text(lock.file), to_base64(sha512(files.require(archive))))
               ? cat(archive, " has changed")
               : "";
  }
  if (contains_any(range, {"#", "://"})) {
    const std::string end = range.substr(range.find_last_of("#/") + 1);
    return lock.file.empty() || contains(files.text(lock.file), end)
               ? ""
               : cat(dependency.name, " (declared: ", end, ")");
  }
  if (contains_any(range, {":", "/"})) return "";
  if (violates(dependency.installed, range, Dialect::semver))
    return cat(dependency.name, " ", dependency.installed, " (declared: ", range, ")");
  const bool is_locked = lock.file.empty() || lock.needs.empty() || dependency.is_optional ||
                         dependency.range != range || lock.needs.contains(dependency.name);
  return is_locked ? "" : cat(dependency.name, " (not in ", lock.file, ")");
}

/// pnpm, Yarn and npm with `install-links` copy such a folder.
void report_old_copies(Inspection& inspection, const std::vector<Dependency>& dependencies,
                       const Lock& lock) {
  Words pairs;
  for (const Dependency& dependency : dependencies) {
    if (dependency.place.empty() || !dependency.range.starts_with("file:")) continue;
    const std::string source = path_from(dependency.folder, dependency.range.substr(5));
    const Answer listing = inspection.ask_shell(R"([ -d "$2" ] && [ ! "$1" -ef "$2" ] && cd "$1" &&
find . -name node_modules -prune -o -type f -print)",
                                                {dependency.place, source});
    for (const auto path : split(listing.out, '\n'))
      append(pairs, {path_from(dependency.place, path), path_from(source, path)});
  }
  const Files& files = inspection.files;
  Words changed = inspection.differing(pairs);
  // The sandbox lacks what git ignores, and an install script may have added to the copy.
  std::erase_if(changed, [&](const std::string& path) {
    return files.has(path) ? !is_within(path, "..") &&
                                 !std::binary_search(files.list().begin(), files.list().end(), path)
                           : !files.has(fs::path(path).parent_path());
  });
  if (changed.empty()) return;
  inspection.findings.push_back(
      {.kind = Finding::Kind::drift,
       .problem = cat("node_modules has an old copy of ", some_of(changed)),
       .remedy = inspection.advice("rm -rf node_modules && " + lock.install)});
}

std::set<std::string> needed_names(const std::vector<Package>& own, const Lock& lock) {
  Words waiting{""};
  for (const Package& package : own) {
    waiting.push_back(package.manifest["name"].text());
    waiting.emplace_back(base_name(package.folder));
    for (const char* key :
         {"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"}) {
      for (const document::Member& member : package.manifest[key].members())
        waiting.push_back(member.key);
    }
  }
  std::set<std::string> needed;
  while (!waiting.empty()) {
    const std::string name = std::move(waiting.back());
    waiting.pop_back();
    const auto found = lock.needs.find(name);
    if (needed.insert(name).second && found != lock.needs.end())
      waiting.insert(waiting.end(), found->second.begin(), found->second.end());
  }
  return needed;
}

void leave_out_undeclared(Inspection& inspection, const std::vector<Package>& own,
                          const Lock& lock) {
  if (lock.needs.empty()) return;
  Words folders;
  for (const Package& package : own) {
    const std::string folder = child_path(package.folder, "node_modules");
    const auto is_it = [&](const policy::Borrowed& one) {
      return one.path == child_path(inspection.folder, folder);
    };
    if (!inspection.borrowed || any_of(*inspection.borrowed, is_it)) folders.push_back(folder);
  }
  if (folders.empty()) return;
  const Answer listing = inspection.ask_shell(
      R"(for folder; do printf '%s\n' "$folder"/[!@]*/ "$folder"/@*/*/; done)", folders);
  const std::set<std::string> needed = needed_names(own, lock);
  Words paths;
  Words names;
  for (auto path : split(listing.out, '\n')) {
    path.remove_suffix(1);
    if (!contains(path, "node_modules/")) continue;  // The rest of a name with a line break.
    const std::string name(path.substr(path.rfind("node_modules/") + 13));
    if (contains(name, "*") || needed.contains(name)) continue;
    paths.emplace_back(path);
    names.push_back(name);
  }
  inspection.leave_out(
      paths, {.problem = cat("what is installed as ", some_of(names), " is not declared"),
              .remedy = cat("declare what the code needs, and ", inspection.advice(lock.install)),
              .is_named_in = complains_of(names)});
}

}  // namespace

void compare_with_tree(Inspection& inspection, const std::vector<Dependency>& dependencies,
                       const Lock& lock) {
  const std::vector<Package> own = packages(inspection.files);
  std::set<std::string> moved;
  for (const Dependency& dependency : dependencies) {
    const auto is_it = [&](const Package& one) {
      return one.manifest["name"].text() == dependency.name;
    };
    if (dependency.installed.empty() || any_of(own, is_it)) continue;
    const std::string problem = moved_pin(inspection.files, dependency, lock);
    if (!problem.empty() && !is_overridden(inspection.files, dependency.name))
      moved.insert(problem);
  }
  inspection.report_drift({moved.begin(), moved.end()}, "package.json",
                          inspection.advice(lock.install));
  report_old_copies(inspection, dependencies, lock);
  leave_out_undeclared(inspection, own, lock);
}

}  // namespace cordon::ecosystems::node
