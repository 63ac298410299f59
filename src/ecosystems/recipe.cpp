#include "ecosystems/recipe.hpp"

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {
namespace {

Recipe own_recipe(const project::FetchSettings& settings) {
  Recipe recipe{.name = "environment.fetch", .kept = {"workspace/*", "home/cordon/*"}};
  for (const std::string& command : settings.commands)
    recipe.commands.push_back(project::script_of(command));
  recipe.commands.insert(recipe.commands.begin(), R"sh([ -z "$CORDON_MIRROR_MAVEN" ] || {
mkdir -p ~/.m2 && echo "<settings><mirrors><mirror><id>mirror</id><mirrorOf>*</mirrorOf>
<url><![CDATA[$CORDON_MIRROR_MAVEN]]></url></mirror></mirrors></settings>" > ~/.m2/settings.xml; })sh");
  return recipe;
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
  if (std::binary_search(files.list().begin(), files.list().end(), path) &&
      !std::filesystem::is_directory(files.root() / path))
    add_manifest(files, path);
}

bool Recipe::add_manifest(const Files& files, const std::string& path) {
  if (inputs.contains(path)) return true;
  auto content = path.starts_with('/') || is_within(path, "..") ? std::nullopt : files.read(path);
  if (!content) return false;
  std::size_t total = content->size();
  for (const auto& entry : inputs) total += entry.second.size();
  if (total > (256U << 20U) || inputs.size() == 10'000)
    throw document::Invalid(cat("with ", quote(path),
                                ", the fetch would start from more than 256 MiB or 10,000 files"));
  inputs[path] = *std::move(content);
  return true;
}

std::vector<Recipe> find_recipes(const Files& files, const project::Config& config) {
  std::vector<Recipe> recipes;
  if (!config.fetch.commands.empty()) {
    recipes.push_back(own_recipe(config.fetch));
  } else {
    for (const Ecosystem* ecosystem : detect(files)) {
      Recipe recipe = ecosystem->recipe == nullptr ? Recipe() : ecosystem->recipe(files, config);
      if (recipe.commands.empty()) continue;
      recipe.name = ecosystem->name;
      recipe.fetch_env.emplace("XDG_CACHE_HOME", "/cordon-deps/.cache");
      recipes.push_back(std::move(recipe));
    }
  }
  for (const std::string& pattern : config.fetch.inputs) {
    if (!recipes.empty()) add_matching(recipes[0], files, pattern);
  }
  return recipes;
}

}  // namespace cordon::ecosystems
