#include "environment/provision.hpp"

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "environment/fetch/snapshots.hpp"
#include "project/not_run.hpp"

namespace cordon::environment {
namespace {

/// Sets the image, if there is a snapshot to use.
void choose_snapshot(const Policy& policy, const project::Config& config,
                     const DependencyOptions& options, const std::filesystem::path& checkout,
                     Provision& made, const std::stop_token& stop) {
  std::optional<Snapshots> snapshots;
  try {
    snapshots.emplace(policy, config, options, checkout, stop);
  } catch (const document::Invalid& error) {
    if (options.build) throw project::NotRun(Basis::sandbox_image_build_failed, error.what());
    made.warnings.push_back(cat("no snapshot of the packages can be used: ", error.what()));
  }
  made.why = "the default";
  if (!snapshots || snapshots->has_nothing_to_fetch()) {
    if (options.build) {
      made.warnings.emplace_back(
          "--build built nothing: no manifest of Node, Python, Go or Cargo asks for a package, and "
          "the config has no environment.fetch");
    }
    return;
  }
  with_engine(policy, stop, [&](const backend::EngineFacts& engine) {
    const auto built = options.build ? snapshots->build(engine)
                                     : Snapshots::Built{snapshots->find(engine).value_or(""), true};
    made.image = built.name;
    if (!made.image.empty()) append(made.warnings, snapshots->warnings());
    made.why = made.image.empty()
                   ? "the default, since no image was built for this checkout's lockfiles"
               : built.was_present ? "built earlier for this repository's lockfiles"
                                   : "built now for this repository's lockfiles";
  });
}

}  // namespace

Provision provision(const Policy& policy, const project::Config& config,
                    const DependencyOptions& options, const std::stop_token& stop,
                    const std::filesystem::path& checkout) {
  Provision made;
  if (policy.image) {
    made.image = *policy.image;
    made.why = "named by the operator";
  } else if (config.image) {
    check_allowed(policy, *config.image);
    made.image = *config.image;
    made.why = "named by the repository's config";
  } else {
    if (config.runs_on_base) check_allowed(policy, config.base.value());
    choose_snapshot(policy, config, options, checkout.empty() ? policy.workspace : checkout, made,
                    stop);
  }
  if (options.build && (policy.image || config.image)) {
    made.warnings.push_back(cat("nothing was built, since the image is ", made.why,
                                "; to fetch on it, name it with ",
                                policy.image ? "--base-image" : "environment.base", " instead"));
  }
  if (made.image.empty() && config.runs_on_base) {
    made.image = config.base.value();
    made.why = "named by the profile's matrix";
  } else if (config.runs_on_base && policy.image && policy.image != config.base) {
    made.warnings.push_back(cat("the matrix's image ", quote(config.base.value()),
                                " is not used, since the operator names one"));
  }
  if (made.image.empty()) made.image = policy.default_image;
  Policy chosen = policy;
  chosen.image = made.image;
  made.lending = {.project = options.host_project, .checkout = checkout, .is_for_project = true};
  made.supplies = supply(chosen, made.lending, stop);
  made.supplies.lacks_own_fetch =
      !config.fetch.commands.empty() && !made.supplies.snapshot && !policy.image && !config.image;
  made.install = made.supplies.install_commands();
  if (made.supplies.snapshot && config.fetch.install &&
      (policy.mode == Mode::scratch || config.fetch.install->empty()))
    made.install = *config.fetch.install;
  return made;
}

}  // namespace cordon::environment
