// What npm, pnpm, Yarn and bun need to fetch a project's packages.
#include "base/model/refusal.hpp"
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
[ ! -s ../scripted ] || xargs -0 npm rebuild --prefix . < ../scripted || exit
while read -r real && read -r link; do ln -sfn "/workspace$real" "$link"; done < ../links)sh";

/// The ranges, at any depth, that are paths. Only where `may_be_bare` does "./a" need no prefix.
void find_local_ranges(const document::Value& value, bool may_be_bare, Words& ranges) {
  const std::string& text = value.text();
  if (is_one_of(text.substr(0, text.find(':') + 1), {"file:", "link:", "portal:"}) ||
      (may_be_bare && text.starts_with('.')))
    ranges.push_back(text);
  for (const auto& [key, inner] : value.members()) {
    const bool holds_ranges =
        contains_any(lowercase(key), {"dependencies", "overrides", "resolutions", "catalog"});
    find_local_ranges(inner, may_be_bare || holds_ranges, ranges);
  }
}

/// Returns whether the packages declare any. npm links a folder, and the others copy it.
bool add_packages(Recipe& recipe, const Files& files) {
  std::vector<Package> waiting = packages(files);
  const bool any = waiting.size() > 1 || !declared_in(waiting[0].manifest).empty();
  const bool copies =
      recipe.name != "npm" || setting(files.text(".npmrc"), "install-links") == "true";
  for (const char* settings : {"pnpm-workspace.yaml", ".yarnrc.yml"}) {
    if (recipe.name != "npm" && !trim(files.text(settings)).empty())
      succeeds([&] { waiting.push_back({"", document::parse_yaml(files.text(settings))}); });
  }
  std::set<std::string> known;
  std::set<std::string> copied;
  for (const Package& package : waiting) known.insert(package.folder);
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    const Package package = waiting[i];
    recipe.add_manifest(files, child_path(package.folder, "package.json"));
    recipe.add_input(files, child_path(package.folder, ".npmrc"));
    Words ranges;
    find_local_ranges(package.manifest, false, ranges);
    for (const std::string& range : ranges) {
      const auto kind = range.substr(0, range.find(':') + 1);
      const std::string folder = path_from(package.folder, range.substr(kind.size()));
      const std::string manifest = child_path(folder, "package.json");
      if (folder.empty() || !recipe.add_manifest(files, manifest)) continue;
      if (known.insert(folder).second) waiting.push_back({folder, files.json(manifest)});
      if (!copies || is_one_of(kind, {"link:", "portal:"}) || !copied.insert(folder).second)
        continue;
      const Files linked = files.below(folder);
      for (const std::string& path : linked.list())
        recipe.add_input(files, child_path(folder, path));
    }
  }
  return any;
}

/// These packages' install scripts would fail for want of a network, though most tests need no
/// browser.
void skip_downloads(Recipe& recipe) {
  for (const auto& [package, variable, value] : std::initializer_list<std::array<const char*, 3>>{
           {"puppeteer", "PUPPETEER_SKIP_DOWNLOAD", "1"},
           {"puppeteer", "PUPPETEER_SKIP_CHROMIUM_DOWNLOAD", "1"},
           {"playwright", "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1"},
           {"cypress", "CYPRESS_INSTALL_BINARY", "0"},
           {"chromedriver", "CHROMEDRIVER_SKIP_DOWNLOAD", "true"},
           {"\"electron\"", "ELECTRON_SKIP_BINARY_DOWNLOAD", "1"},
           {"@sentry/cli", "SENTRYCLI_SKIP_DOWNLOAD", "1"}}) {
    if (any_of(recipe.inputs,
               [name = package](const auto& input) { return contains(input.second, name); }))
      recipe.use.env[variable] = value;
  }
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
      .name = manager(files),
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
  skip_downloads(made);
  if (!has_packages && tool.empty() && !files.has(lockfile) &&
      !is_an_addon(files, packages(files)[0]))
    return made;
  made.commands = {link_node};
  if (!tool.empty())
    made.commands.push_back("npm install --global --prefix /cordon-deps " + shell_word(tool));
  return made;
}

std::string take_native_program(const std::string& name) {
  return replace_all(R"sh(cd /cordon-deps/lib/node_modules/NAME &&
for program in node_modules/@*/*/NAME node_modules/@*/*/bin/NAME; do
  [ -f "$program" ] && "$program" --version || continue
  mv "$program" "$(readlink -f /cordon-deps/bin/NAME)" && rm -rf node_modules && break
done; NAME --version)sh",
                     "NAME", name);
}

Recipe recipe_for_programs(const Words& names) {
  return {.programs = {"node", "npm"},
          .commands = {"npm install --global --ignore-scripts --prefix /cordon-deps -- " +
                       shell_words(names)},
          .fetch_env = {{"npm_config_cache", "/cordon-deps/.cache/npm"}},
          .is_pinned = false};
}

}  // namespace cordon::ecosystems::node
