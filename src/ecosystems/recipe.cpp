#include "ecosystems/recipe.hpp"

#include <utility>
#include "base/text/hash.hpp"
#include "ecosystems/ecosystem.hpp"
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems {
namespace {

Recipe own_recipe(const project::FetchSettings& settings) {
  Recipe recipe{.kept = {"workspace/*", "home/cordon/*"}};
  for (const Ecosystem* ecosystem : all()) {
    if (!ecosystem->mirror.setup.empty()) recipe.commands.push_back(ecosystem->mirror.setup);
  }
  for (const project::Command& command : settings.commands) {
    std::string before = command.in.empty()
                             ? ""
                             : cat("mkdir -p ./", shell_word(command.in), " && cd ./",
                                   shell_word(command.in), " || exit\n");
    for (const auto& [name, value] : command.env)
      before += cat("export ", name, "=", shell_word(value), '\n');
    recipe.commands.push_back(before + command.request().argv.back());
  }
  return recipe;
}

/// Each component gets a folder of its own below /cordon-deps, since two may need other versions.
void move_to(Recipe& recipe, const std::string& folder) {
  const std::string usual = recipe.home;
  recipe.home += "/" + content_hash(folder).substr(0, 12);
  recipe.folder = folder;
  for (Words* texts :
       {&recipe.commands, &recipe.scripts.commands, &recipe.use.path, &recipe.use.install}) {
    for (std::string& text : *texts) text = replace_all(text, usual, recipe.home);
  }
  for (std::string* text : {&recipe.scripts.are_needed, &recipe.scripts.before})
    *text = replace_all(*text, usual, recipe.home);
  for (Environment* env : {&recipe.fetch_env, &recipe.use.env}) {
    for (auto& variable : *env) variable.second = replace_all(variable.second, usual, recipe.home);
  }
  recipe.commands.insert(recipe.commands.begin(), "mkdir -p " + recipe.home);
  for (std::string& glob : recipe.kept) glob.insert(glob.find('/'), "/" + Glob::literal(folder));
  for (auto& [path, content] : std::exchange(recipe.inputs, {}))
    recipe.inputs[path_from(folder, path)] = std::move(content);
}

void add_matching(Recipe& recipe, const Files& files, const std::string& pattern) {
  const Glob glob = Glob::anchored(pattern);
  bool any = false;
  for (const std::string& path : files.list()) {
    if (!glob.covers(path)) continue;
    recipe.add_input(files, path);
    any = true;
  }
  if (!any) {
    throw document::Invalid(cat("environment.fetch.inputs: ", quote(pattern),
                                " matches no file that is neither hidden nor ignored by git"));
  }
}

}  // namespace

void Recipe::add_input(const Files& files, const std::string& path) {
  if (files.is_listed(path) && !fs::is_directory(files.root() / files.folder() / path))
    add_manifest(files, path);
}

bool Recipe::add_manifest(const Files& files, const std::string& path) {
  if (inputs.contains(path)) return true;
  auto content = files.is_inside(path) ? files.read(path) : std::nullopt;
  if (!content) return false;
  std::size_t total = content->size();
  for (const auto& entry : inputs) total += entry.second.size();
  if (total > (256U << 20U) || inputs.size() == 10'000)
    throw document::Invalid(cat("with ", quote(path),
                                ", the fetch would start from more than 256 MiB or 10,000 files"));
  inputs[path] = *std::move(content);
  return true;
}

Recipe recipe_for(const Files& files, const project::Config& config, const std::string& folder,
                  const std::string& ecosystem) {
  const bool is_own = ecosystem == own_fetch;
  Recipe recipe = is_own ? own_recipe(config.fetch)
                  : ecosystem == node_programs
                      ? node::recipe_for_programs(config.node_packages)
                      : named(ecosystem)->recipe(files.below(folder), config);
  if (recipe.commands.empty()) return {};
  recipe.name = ecosystem;
  if (config.fetch.install) recipe.scripts = {};
  recipe.use.path.insert(recipe.use.path.begin(), recipe.home + "/bin");
  if (!is_own) recipe.fetch_env.emplace("XDG_CACHE_HOME", recipe.home + "/.cache");
  if (!folder.empty()) move_to(recipe, folder);
  for (const std::string& pattern : config.fetch.inputs) add_matching(recipe, files, pattern);
  return recipe;
}

}  // namespace cordon::ecosystems
