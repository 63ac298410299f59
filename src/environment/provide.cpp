#include "environment/provide.hpp"

#include "base/host/files.hpp"
#include "environment/fetch/snapshots.hpp"
#include "environment/tools/toolchains.hpp"

#include "environment/activate.hpp"
#include "environment/fetch/base.hpp"
#include "policy/cluster.hpp"
#include "policy/validate.hpp"
#include "project/not_run.hpp"
#include "services/services.hpp"
#include "workspace/workspace.hpp"

namespace cordon::environment {
namespace {

using Build = policy::Additions::Build;

/// The snapshot of the plan's layers: fetched now, or found from earlier.
std::optional<Snapshot> snapshot_for(const Plan& plan, Provided& made,
                                     const std::stop_token& stop) {
  const bool builds = plan.dependencies.build || plan.policy.build;
  made.why = "the default";
  std::optional<Snapshots> snapshots;
  try {
    snapshots.emplace(plan, stop);
  } catch (const document::Invalid& error) {
    if (builds) throw project::NotRun(Basis::sandbox_image_build_failed, error.what());
    made.warnings.push_back(cat("no snapshot of the packages can be used: ", error.what()));
  }
  if (!snapshots) return std::nullopt;
  std::optional<Snapshot> found = builds ? snapshots->build() : snapshots->find();
  made.additions.build = found ? Build::done : Build::possible;
  made.additions.lacks_system_packages = found && found->lacks_packages;
  if (!found) {
    if (!plan.layers.empty()) made.why += ", since nothing was built for this checkout's lockfiles";
    return std::nullopt;
  }
  append(made.warnings, found->warnings);
  made.tools = found->tools;
  if (found->name.empty()) {
    if (plan.dependencies.build)
      made.warnings.push_back(cat("--build built nothing: ", nothing_to_fetch));
    return std::nullopt;
  }
  made.why = cat("built ", found->is_new ? "now" : "earlier", " for this repository's lockfiles");
  return found;
}

/// Sets the image, unless there is a snapshot, which has its own.
std::optional<Snapshot> choose_image(const Plan& plan, Provided& made,
                                     const std::stop_token& stop) {
  const Policy& policy = plan.policy;
  const auto named = plan.named_image();
  const std::string of_cell = plan.cell_image();
  made.image = named.value_or(of_cell.empty() ? policy.default_image : of_cell);
  if (!policy.image && (named || !of_cell.empty())) policy::check_allowed(policy, made.image);
  if (plan.is_for_project && !named) {
    if (auto snapshot = snapshot_for(plan, made, stop)) return snapshot;
    if (!of_cell.empty()) made.why = "named by the profile's matrix";
    made.additions.lacks_own_fetch = !plan.config.fetch.commands.empty();
  } else if (named) {
    made.why = policy.image ? "named by the operator" : "named by the repository's config";
    if (plan.dependencies.build)
      made.warnings.push_back(cat("nothing was built, since the image is ", made.why,
                                  "; to fetch on it, name it with ",
                                  policy.image ? "--base-image" : "environment.base", " instead"));
    if (!of_cell.empty() && named != of_cell)
      made.warnings.push_back(
          cat("the matrix's image ", quote(of_cell), " is not used, since the operator names one"));
  }
  return find_snapshot(made.image);
}

void add_tool(policy::Additions& additions, const StoredLayer& layer, const store::Entry& entry) {
  additions.held.push_back(entry.held);
  additions.path_front.insert(additions.path_front.begin(), layer.use.path.at(0));
  for (const auto& [name, value] : layer.use.env) additions.env[name] = value;
  if (layer.bytes == 0) {
    additions.tools[layer.folder] = entry.path;
  } else {
    (additions.packages ? *additions.packages : additions.packages.emplace())
        .layers.push_back({entry.path, layer.bytes});
  }
}

std::filesystem::path lender_of(const Plan& plan) {
  const std::filesystem::path& given = plan.dependencies.host_project;
  const auto real = given.empty() ? given : host::real_path(given / ".");
  if (real) return *real;
  throw Refusal(Code::invalid_request,
                cat("host-project: ", quote(given.native()), " is not a folder"),
                "name a folder that exists");
}

}  // namespace

void add_layer(Provided& made, const StoredLayer& layer, const store::Entry& entry) {
  const ecosystems::Use& use = layer.use;
  if (layer.ecosystem.empty()) return add_tool(made.additions, layer, entry);
  const bool is_copy = made.policy.mode == Mode::scratch;
  if (!is_copy && !layer.folder.empty() && !use.replaced.empty())
    return made.warnings.push_back("only --mode scratch has the packages of " +
                                   quote(layer.folder));
  policy::Additions& additions = made.additions;
  policy::Packages& packages =
      additions.packages ? *additions.packages : additions.packages.emplace();
  packages.layers.push_back({entry.path, layer.bytes});
  additions.held.push_back(entry.held);
  additions.activations.push_back({layer.folder, layer.ecosystem, use.env, use.path});
  for (const std::string& name : use.replaced)
    packages.replaced.push_back(child_path(layer.folder, name));
  for (const std::string& run : is_copy ? use.install : use.apart.install)
    made.install.push_back({run, layer.folder});
  if (is_copy) return;
  append(additions.activations.back().path, use.apart.path);
  packages.links.insert(use.apart.links.begin(), use.apart.links.end());
  if (!use.apart.warning.empty()) additions.warnings.push_back(use.apart.warning);
}

Provided provide(const Plan& plan, const std::stop_token& stop) {
  // Nothing can be installed into the host image.
  if (plan.policy.root && plan.policy.default_image == policy::host_image) {
    Plan on_debian = plan;
    on_debian.policy.default_image = policy::debian_image;
    if (plan.dependencies.base_image.empty() && !plan.base())
      on_debian.dependencies.base_image =
          plan.policy.base_image.empty() ? policy::debian_image : plan.policy.base_image;
    return provide(on_debian, stop);
  }
  Provided made{.policy = plan.policy,
                .additions = {.is_for_project = plan.is_for_project,
                              .tracks_changes = plan.tracks_changes,
                              .may_share_copy = true,
                              .services = services::shapes_of(plan.profile().services)}};
  if (plan.policy.mode == Mode::danger_full_access) return made;
  const std::optional<Snapshot> snapshot = choose_image(plan, made, stop);
  made.policy.image = made.image;
  const bool borrows =
      policy::mode_of(plan.policy) == Mode::scratch || plan.is_for_project || snapshot;
  if (!borrows && !plan.policy.auto_toolchains) return made;

  made.policy = policy::resolve(made.policy);
  made.policy.workspace = workspace::find_workspace(plan.policy.workspace);
  made.additions.host_path = plan.checkout;
  const std::filesystem::path lender = lender_of(plan);
  for (const auto& folder : {made.policy.workspace, lender, plan.checkout}) {
    if (!folder.empty()) made.additions.untrusted.push_back(folder);
  }
  if (snapshot) {
    made.image = snapshot->name;
    made.policy.image = snapshot->base == policy::host_image ? snapshot->base : snapshot->base_id;
    made.tools = snapshot->tools;
    for (const auto& [layer, entry] : snapshot->layers) add_layer(made, layer, entry);
    const auto& own = plan.config.fetch.install;
    if (own && (made.policy.mode == Mode::scratch || own->empty())) made.install = *own;
  }
  std::set<std::string> folders{""};
  for (const ecosystems::Component& component : plan.components) folders.insert(component.folder);
  for (const policy::Activation& fetched : made.additions.activations)
    folders.insert(fetched.folder);
  const bool is_listed = plan.known_files && plan.known_files->root() == made.policy.workspace;
  const project::Files files = is_listed ? *plan.known_files : project::Files::of(made.policy);
  // What was built for another system would not run inside.
  if (borrows && host::is_linux()) borrow_dependencies(made, files, folders, lender, stop);
  if (plan.policy.auto_toolchains && !host::is_linux())
    made.additions.warnings.emplace_back(
        "--toolchain auto lends nothing, since this machine's tools are not for Linux; --build "
        "installs the project's");
  if (plan.policy.auto_toolchains && host::is_linux())
    add_toolchains(made, files, made.additions.packages ? std::set<std::string>() : folders);
  activate(made);
  return made;
}

}  // namespace cordon::environment
