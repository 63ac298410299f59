// Install scripts: those of the dependencies, which run into the layer, and the repository's own.
#include "base/text/embedded.hpp"
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::node {
namespace {

constexpr const char* helper = "node /cordon-deps/packages.cjs ";

bool ignores_scripts(const Files& files) {
  return setting(files.text(".npmrc"), "ignore-scripts") == "true" ||
         contains("\n" + files.text("pnpm-workspace.yaml"), "\nignoreScripts: true");
}

void add_own_scripts(Recipe& recipe, const Files& files, const Package& package,
                     const std::string& program) {
  const std::string enter =
      package.folder.empty() ? "" : cat("cd ", shell_word("./" + package.folder), " && ");
  const document::Value& scripts = package.manifest["scripts"];
  const bool runs_all_three = !scripts["install"].text().empty();
  for (const std::string name : {"preinstall", "install", "postinstall", "prepare"}) {
    if (name == "install" && !runs_all_three && is_an_addon(files, package))
      recipe.use.install.push_back(enter + "npm exec --offline --call 'node-gyp rebuild'");
    // That one downloads itself, only to see which package manager runs it.
    if (scripts[name].text().empty() || contains(scripts[name].text(), "only-allow") ||
        (runs_all_three && is_one_of(name, {"preinstall", "postinstall"})))
      continue;
    // Before version 9 it runs no `pre` or `post` script unasked.
    const bool must_ask = program == "pnpm" && name == "install";
    recipe.use.install.push_back(cat(
        enter, must_ask ? "npm_config_enable_pre_post_scripts=true " : "", program, " run ", name));
  }
}

}  // namespace

bool is_an_addon(const Files& files, const Package& package) {
  return files.has(child_path(package.folder, "binding.gyp")) &&
         package.manifest["gypfile"].text() != "false";
}

void add_dependency_scripts(Recipe& recipe, const Files& files, const std::string& rebuild) {
  recipe.inputs[".cordon-packages.cjs"] = embedded_text("src/ecosystems/node/packages.cjs");
  recipe.commands.push_back(
      cat("mv .cordon-packages.cjs /cordon-deps/packages.cjs && ", helper, "list ", recipe.name));
  if (ignores_scripts(files)) return;
  recipe.scripts = {.are_needed = "test -s /cordon-deps/scripted",
                    .before = cat(helper, "drop-own-scripts"),
                    .commands = {rebuild + " && rm /cordon-deps/scripted"}};
}

void add_prepare_scripts(Recipe& recipe) {
  if (recipe.scripts.commands.empty()) return;
  recipe.commands.push_back(cat(helper, "fetch-sources"));
  recipe.scripts.commands[0].insert(
      0, cat("{ [ ! -s /cordon-deps/unprepared ] || ", helper, "prepare; } && "));
}

void add_scripts_through_npm(Recipe& recipe, const Files& files) {
  // npm 12 runs only the scripts that package.json allows, which means nothing to the others.
  const std::string allow =
      recipe.name == "npm" ? "" : "export npm_config_dangerously_allow_all_scripts=true && ";
  add_dependency_scripts(recipe, files,
                         cat(allow, "{ xargs -0r npm rebuild < /cordon-deps/scripted || ", helper,
                             "drop-failing-optional; }"));
  // The programs of the repository's own packages get their links too, now that they exist.
  const auto is_of_a_folder = [](const auto& input) {
    return input.first.ends_with("/package.json");
  };
  if (any_of(recipe.inputs, is_of_a_folder))
    recipe.use.install.push_back(allow + "xargs -0r npm rebuild < /cordon-deps/linked");
  if (!ignores_scripts(files)) add_own_scripts(recipe, files, packages(files)[0], recipe.name);
}

void add_scripts_of_workspace(Recipe& recipe, const Files& files) {
  if (ignores_scripts(files)) return;
  const std::vector<Package> all = packages(files);
  for (const Package& member : in_build_order({all.begin() + 1, all.end()}))
    add_own_scripts(recipe, files, member, recipe.name);
  add_own_scripts(recipe, files, all[0], recipe.name);
}

}  // namespace cordon::ecosystems::node
