// What a sandbox has of Node, its package managers and the installed packages.
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::node {
namespace {

/// Where Node looks for a package, in order. `depth` is that of the project in the workspace.
Words places_of(const Dependency& dependency, std::size_t depth) {
  Words places;
  fs::path folder = dependency.folder;
  for (; !folder.empty(); folder = folder.parent_path()) places.push_back(folder / "node_modules");
  for (std::size_t up = 0; up <= depth; ++up, folder /= "..")
    places.push_back(folder / "node_modules");
  places.emplace_back("/node_modules");
  for (std::string& place : places) place += "/" + dependency.name;
  return places;
}

}  // namespace

std::map<std::string, std::string> installed_versions(const Inspection& inspection,
                                                      const Words& folders) {
  std::set<std::string> manifests;
  for (const std::string& folder : folders) manifests.insert(folder + "/package.json");
  std::map<std::string, std::string> versions;
  for (const auto& [path, content] : inspection.read({manifests.begin(), manifests.end()})) {
    std::string& version = versions[path.substr(0, path.rfind('/'))];
    try {
      version = document::parse(decode_text_file(content), document::Comments::refuse,
                                document::Duplicates::keep)["version"]
                    .text();
    } catch (const document::Invalid&) {
      // It is there, in a version that is not known.
    }
    if (version.starts_with('v')) version.erase(0, 1);
    version = version.empty() ? "?" : version.substr(0, version.find('+'));
  }
  return versions;
}

std::vector<Dependency> direct_dependencies(const Inspection& inspection) {
  const std::size_t depth = split(inspection.folder, '/').size();
  const std::vector<Package> all = packages(inspection.files);
  std::vector<Dependency> dependencies;
  Words folders;
  for (const Package& package : all) {
    const document::Value& optional = package.manifest["optionalDependencies"];
    for (const document::Member& member : declared_in(package.manifest)) {
      dependencies.push_back({.folder = package.folder,
                              .name = member.key,
                              .range = member.value.text(),
                              .is_optional = optional.find(member.key) != nullptr});
      append(folders, places_of(dependencies.back(), depth));
    }
  }
  const auto versions = installed_versions(inspection, folders);
  for (Dependency& dependency : dependencies) {
    for (const std::string& place : places_of(dependency, depth)) {
      const auto found = versions.find(place);
      if (found == versions.end() || !dependency.installed.empty()) continue;
      dependency.installed = found->second;
      dependency.place = place;
    }
    // A link to a folder needs no package.json there.
    if (dependency.range.starts_with("link:")) dependency.is_optional = true;
  }
  return dependencies;
}

void report_absent(Inspection& inspection, const std::vector<Dependency>& dependencies,
                   const std::string& remedy) {
  std::set<std::string> names;
  Words linked;
  Words folders;
  for (const Dependency& dependency : dependencies) {
    if (dependency.range.starts_with("file:") || dependency.range.starts_with("link:"))
      linked.push_back(path_from(dependency.folder, dependency.range.substr(5)));
    if (dependency.is_optional) continue;
    if (dependency.installed.empty()) names.insert(dependency.name);
    if (folders.size() < 2000) folders.push_back(dependency.name);
  }
  inspection.report_outside(linked, "package.json");
  inspection.report_missing({names.begin(), names.end()}, "package.json", remedy);
  // One with optional dependencies has its binaries in those.
  const Words addons = inspection.lines_of(R"sh(for name; do p=node_modules/$name
[ -f "$p/binding.gyp" ] && ! grep -q optionalDependencies "$p/package.json" &&
  [ -z "$(find "$p/" -name '*.node')" ] && echo "the native code of $name"; done)sh",
                                           folders);

  inspection.report_missing(addons, "package.json", "its install script has not run: pass --build");
}

bool installs_itself(const Inspection& inspection) {
  return inspection.is_fetched || any_of(inspection.calls, [&](const Call& call) {
           const Words words = call.operands();
           const bool has_source = !inspection.is_offline || call.has("--offline") ||
                                   inspection.files.has_folder(".yarn/cache");
           return has_source && is_one_of(call.name(), {"npm", "pnpm", "yarn", "bun"}) &&
                  (words.empty() ? call.name() == "yarn"
                                 : is_one_of(words[0], {"ci", "install", "i"}));
         });
}

void inspect_common(Inspection& inspection, bool refuses) {
  using Kind = Finding::Kind;
  const bool is_strict =
      refuses || setting(inspection.files.text(".npmrc"), "engine-strict") == "true";
  std::set<std::string> ranges;
  Words addons;
  for (const Package& package : packages(inspection.files)) {
    const std::string& range = package.manifest["engines"]["node"].text();
    if (ranges.insert(range).second)
      inspection.check_version(is_strict && package.folder.empty() ? Kind::tool : Kind::note,
                               "node", range, child_path(package.folder, "package.json"));
    if (is_an_addon(inspection.files, package)) addons.push_back("./" + package.folder);
  }
  if (!inspection.is_fetched && !addons.empty() &&
      !inspection
           .ask_shell(R"sh(for folder; do [ -n "$(find "$folder" -name node_modules -prune -o \
  -name '*.node' -print)" ] || exit; done)sh",
                      addons)
           .ok)
    inspection.findings.push_back(
        {.kind = Kind::missing,
         .problem = "the project's own native addon has not been compiled",
         .remedy = "pass --build, or have the profile's compile steps build it",
         .is_named_in = [](std::string_view output) {
           return contains_any(output, {".node", "build/Release", "bindings file", "native build"});
         }});
  if (!inspection.is_fetched) return;
  const std::string record = "node_modules/.cordon-dropped";
  const Words dropped = words_of(inspection.read({record})[record], '\n');
  if (dropped.empty()) return;
  inspection.findings.push_back(
      {.kind = Kind::missing,
       .problem = cat("the sandbox lacks the optional ", some_of(dropped),
                      ", since an install script failed without a network"),
       .remedy = "if that needs a system package, name it in environment.packages",
       .is_named_in = complains_of(dropped),
       .was_left_out = true});
}

void check_pinned_manager(Inspection& inspection, const std::string& program) {
  if (inspection.is_offline) inspection.env.emplace("COREPACK_ENABLE_NETWORK", "0");
  const std::string pinned = pinned_version(inspection.files);
  if (pinned.empty() || !inspection.calls_program(program)) return;
  // Without the retries, a download of the pinned version fails at once.
  const Answer answer =
      inspection.ask({program, "--version"},
                     {{"npm_config_fetch_retries", "0"}, {"pnpm_config_fetch_retries", "0"}});
  const std::string found = answer.ok ? find_version(answer.out) : "";
  if (found == find_version(pinned)) return;
  // Yarn 1 and the older pnpm run whatever the pin.
  const bool serves = !found.empty() && major_version(found) == major_version(pinned);
  const bool is_berry = program == "yarn" && major_version(pinned) != "1";
  inspection.findings.push_back(
      {.kind = serves ? Finding::Kind::note : Finding::Kind::tool,
       .problem = cat("package.json pins ", program, " ", pinned, ", and the sandbox ",
                      found.empty() ? "has none that starts offline" : "has " + found),
       .remedy = cat("run 'npm install --global ", is_berry ? "@yarnpkg/cli-dist" : program, "@",
                     pinned, "', or have Corepack fetch it, and pass --toolchain auto"),
       .program = program,
       .wanted_version = pinned});
}

void lend_from_corepack(const Files& files, const std::string& program, Loan& loan) {
  const std::string pinned = pinned_version(files);
  const fs::path cache = Home{"XDG_CACHE_HOME", ".cache"}.path();
  const fs::path home = host::variable("COREPACK_HOME").value_or(cache / "node/corepack");
  const fs::path folder = home / "v1" / program / pinned;
  if (pinned.empty() || !host::status_of(folder)) return;
  loan.mounts.push_back({folder});
  loan.env["COREPACK_HOME"] = home;
}

}  // namespace cordon::ecosystems::node
