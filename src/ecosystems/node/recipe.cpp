// What npm, pnpm and Yarn need to fetch a project's packages.
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::node {
namespace {

// Node's headers are there, so node-gyp need not download them.
constexpr const char* link_node =
    R"sh(ln -s "$(dirname "$(dirname "$(readlink -f "$(command -v node)")")")" /cordon-deps/node)sh";

// Of the repository's own packages that folder has nothing, so their links lead to the workspace.
constexpr const char* install_apart = R"sh(cd /cordon-deps/project 2> /dev/null || exit 0
find . -type l -exec sh -ec 'for link; do real=$(readlink -m "$link"); case $real in
  */node_modules/*) ;; /cordon-deps/project*) rm "$link"; echo "${real#/cordon-deps/project}"; echo "$link";;
esac; done' sh {} + > ../links
if [ -f ../scripted ]; then xargs -0r npm rebuild --prefix . < ../scripted; else npm rebuild --prefix .; fi || exit
while read -r real && read -r link; do ln -sfn "/workspace$real" "$link"; done < ../links)sh";

// The packages that may have an install script, and the links, whose programs the fetch lacked. A
// plain `npm rebuild` would take a second even if there are none, and run the root's scripts first.
constexpr const char* list_scripted = R"sh(find . -path '*/node_modules/*' ! -path '*/.bin/*' \
  \( -type l -print -o -name binding.gyp -print -o \
  -name package.json -exec grep -lE '"(pre|post)?install" *:' {} + \) |
  sed -E 's#/(binding.gyp|package.json)$##' | tr '\n' '\0' > /cordon-deps/scripted)sh";

/// Returns whether the packages declare any. npm links a folder, and the others copy it.
bool add_packages(Recipe& recipe, const Files& files) {
  std::vector<Package> waiting = packages(files);
  bool any = waiting.size() > 1;
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    const Package package = waiting[i];
    recipe.add_manifest(files, child_path(package.folder, "package.json"));
    recipe.add_input(files, child_path(package.folder, ".npmrc"));
    for (const document::Member& member : declared_in(package.manifest)) {
      any = true;
      const std::string& range = member.value.text();
      const auto kind = range.substr(0, range.find(':') + 1);
      if (!is_one_of(kind, {"file:", "link:", "portal:"}) && !range.starts_with('.')) continue;
      const std::string folder = path_from(package.folder, range.substr(kind.size()));
      const std::string manifest = child_path(folder, "package.json");
      if (recipe.inputs.contains(manifest) || !recipe.add_manifest(files, manifest)) continue;
      waiting.push_back({folder, files.json(manifest)});
      if (manager(files) == "npm" || is_one_of(kind, {"link:", "portal:"})) continue;
      const Files linked = files.below(folder);
      for (const std::string& path : linked.list())
        recipe.add_input(files, child_path(folder, path));
    }
  }
  return any;
}

/// Patches, tarballs, and Yarn's own release and plugins.
void add_named_files(Recipe& recipe, const Files& files) {
  std::string all;
  for (const auto& entry : recipe.inputs) all += entry.second;
  const std::string settings = files.text(".yarnrc.yml") + files.text(".yarnrc");
  for (const std::string& path : files.list()) {
    const std::string ending = fs::path(path).extension();
    if (is_one_of(ending, {".patch", ".diff", ".tgz", ".gz", ".tar"})
            ? contains(all, base_name(path)) || path.starts_with(".yarn/patches/")
            : is_one_of(ending, {".js", ".cjs"}) && contains(path, "/") && contains(settings, path))
      recipe.add_input(files, path);
  }
}

}  // namespace

Recipe recipe(const Files& files, const std::string& lockfile, const std::string& tool) {
  Recipe made{
      .programs = {"node", "npm"},
      .fetch_env = {{"npm_config_cache", "/cordon-deps/.cache/npm"},
                    {"npm_config_ignore_scripts", "true"}},
      .kept = {"workspace/**/node_modules"},
      .use = {.env = {{"npm_config_nodedir", "/cordon-deps/node"},
                      {"npm_config_update_notifier", "false"}},
              .replaced = {"node_modules"},
              .apart = {.install = {install_apart},
                        .path = {"/node_modules/.bin"},
                        .links = {{"/node_modules", "/cordon-deps/project/node_modules"}}}}};
  const bool has_packages = add_packages(made, files);
  made.is_pinned = made.add_manifest(files, lockfile) || !has_packages;
  for (const char* settings :
       {".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs"})
    made.add_input(files, settings);
  add_named_files(made, files);
  if (!has_packages && tool.empty() && !files.has(lockfile)) return made;
  made.commands = {link_node};
  if (!tool.empty())
    made.commands.push_back("npm install --global --prefix /cordon-deps " + shell_word(tool));
  return made;
}

void add_scripts(Recipe& recipe, const Files& files, const std::string& program) {
  recipe.commands.emplace_back(list_scripted);
  recipe.use.install = {"xargs -0r npm rebuild < /cordon-deps/scripted"};
  if (contains(replace_all("\n" + files.text(".npmrc"), " ", ""), "\nignore-scripts=true")) return;
  const document::Value scripts = files.json("package.json")["scripts"];
  const bool runs_all_three = !scripts["install"].text().empty();
  for (const std::string name : {"preinstall", "install", "postinstall", "prepare"}) {
    // That one downloads itself, only to see which package manager runs it.
    if (scripts[name].text().empty() || contains(scripts[name].text(), "only-allow") ||
        (runs_all_three && is_one_of(name, {"preinstall", "postinstall"})))
      continue;
    recipe.use.install.push_back(cat(program, " run ", name));
  }
}

}  // namespace cordon::ecosystems::node
