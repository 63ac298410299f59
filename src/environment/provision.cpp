#include "environment/provision.hpp"

#include <fnmatch.h>

#include "deps/last_built.hpp"
#include "document/value.hpp"
#include "ecosystems/ecosystem.hpp"
#include "host/log.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::environment {
namespace {

using deps::Layer;
using project::NotRun;

void check_allowed(const Policy& policy, const std::string& image) {
  if (!policy.allowed_images) return;
  for (const std::string& pattern : *policy.allowed_images) {
    if (::fnmatch(pattern.c_str(), image.c_str(), 0) == 0) return;
  }
  throw Refusal(
      Code::image_refused,
      cat("the repository's image ", quote(image), " is not one that the operator allows"),
      "name an allowed image in .cordon.yml");
}

std::vector<Layer> layers_to_build(const Policy& policy, const project::Config& config) {
  try {
    return deps::find_layers(project::Files::of(policy), config);
  } catch (const document::Invalid& error) {
    throw NotRun(Basis::sandbox_image_build_failed, error.what());
  }
}

std::vector<Layer> layers_of(const Policy& policy, const std::stop_token& stop) {
  const Policy resolved = project::sandboxed_policy(policy, Mode::read_only);
  project::Config config;
  try {
    config = project::load_config(resolved, {}, stop);
  } catch (const NotRun& absent) {
    if (absent.basis() != Basis::no_config) throw;
  }
  return layers_to_build(resolved, config);
}

std::vector<std::string> what_is_not_built(const project::Files& files,
                                           const std::vector<Layer>& layers) {
  const std::string reads =
      "it reads only package-lock.json, requirements files, go.mod and Cargo.lock";
  if (layers.empty()) return {"--build built nothing: " + reads};
  const std::map<std::string_view, std::string> recipes{
      {"npm", "node"}, {"Python", "python"}, {"Go", "go"}, {"Cargo", "rust"}};
  std::vector<std::string> warnings;
  for (const ecosystems::Ecosystem* ecosystem : ecosystems::detect(files)) {
    const auto recipe = recipes.find(ecosystem->name);
    const bool is_built = recipe != recipes.end() &&
                          std::any_of(layers.begin(), layers.end(), [&](const Layer& layer) {
                            return layer.recipe == recipe->second;
                          });
    if (!is_built && !is_one_of(ecosystem->name, {"Make", "CMake", "Meson"}))
      warnings.push_back(cat("--build fetched nothing for ", ecosystem->name, ": ", reads));
  }
  return warnings;
}

/// The name of the dependency image to use, if there is one.
std::optional<std::string> dependency_image(const Policy& policy, const project::Config& config,
                                            const DependencyOptions& options,
                                            const std::filesystem::path& checkout, Provision& made,
                                            const std::stop_token& stop) {
  std::vector<Layer> layers;
  try {
    layers = layers_to_build(policy, config);
  } catch (const NotRun& unusable) {
    if (options.build) throw;
    made.warnings.push_back(cat("no dependency image can be used: ", unusable.what()));
  }
  made.why = "the default";
  if (options.build) append(made.warnings, what_is_not_built(project::Files::of(policy), layers));
  if (layers.empty()) return std::nullopt;
  std::optional<std::string> image;
  with_engine(policy, stop, [&](const backend::EngineFacts& engine) {
    const deps::LastBuilt last(engine, checkout, layers);
    if (options.build) {
      const deps::Built built = deps::build_image(engine, layers, options, stop);
      last.record(built.name);
      image = built.name;
      made.why = built.was_present ? "built earlier for this repository's lockfiles"
                                   : "built now for this repository's lockfiles";
    } else {
      image = options.base_image.empty()
                  ? last.find(stop)
                  : deps::find_image(engine, layers, options.base_image, stop);
      made.why = image ? "built earlier for this repository's lockfiles"
                       : "the default, since no image was built for this checkout's lockfiles";
    }
  });
  if (!image) return std::nullopt;
  for (const Layer& layer : layers) {
    append(made.warnings, layer.warnings);
    made.has_node_packages = made.has_node_packages || layer.recipe == "node";
  }
  return image;
}

}  // namespace

void with_engine(const Policy& policy, const std::stop_token& stop,
                 const std::function<void(const backend::EngineFacts&)>& work) {
  const auto cached = backend::find_engine(policy.engine, backend::Freshness::cached, stop);
  try {
    work(cached);
  } catch (const Refusal&) {
    const auto probed = backend::find_engine(policy.engine, backend::Freshness::probed, stop);
    if (probed.program == cached.program) throw;
    work(probed);
  }
}

Provision provision(const Policy& policy, const project::Config& config,
                    const DependencyOptions& options, const std::stop_token& stop,
                    const std::filesystem::path& checkout) {
  Provision made;
  Policy chosen = policy;
  if (policy.image) {
    made.why = "named by the operator";
  } else if (config.image) {
    check_allowed(policy, *config.image);
    chosen.image = config.image;
    made.why = "named by the repository's config";
  } else {
    chosen.image = dependency_image(policy, config, options,
                                    checkout.empty() ? policy.workspace : checkout, made, stop);
  }
  if (options.build && (policy.image || config.image))
    made.warnings.push_back("nothing was built, since the image is " + made.why);
  chosen.image = chosen.image.value_or(policy.default_image);
  made.supplies = supply(chosen,
                         {.project = options.host_project,
                          .checkout = checkout,
                          .is_for_project = true,
                          .image_has_node_modules = made.has_node_packages},
                         stop);
  return made;
}

std::optional<deps::Built> build_for(const Policy& policy, const DependencyOptions& options,
                                     const std::stop_token& stop) {
  deps::validate(options);
  const std::vector<Layer> layers = layers_of(policy, stop);
  if (layers.empty()) return std::nullopt;
  for (const Layer& layer : layers) {
    for (const std::string& warning : layer.warnings) log::warn(warning);
  }
  deps::Built built;
  with_engine(policy, stop, [&](const auto& engine) {
    built = deps::build_image(engine, layers, options, stop);
    deps::LastBuilt(engine, workspace::find_workspace(policy.workspace), layers).record(built.name);
  });
  return built;
}

std::optional<std::string> current_prefix(const Policy& policy, const std::stop_token& stop) {
  try {
    const std::vector<Layer> layers = layers_of(policy, stop);
    if (!layers.empty()) return deps::name_prefix(layers);
  } catch (const NotRun& error) {
    log::debug(error.what());
  }
  return std::nullopt;
}

}  // namespace cordon::environment
