// All that decides a sandbox for a project, as one value. It can be printed, and sent to another
// process. A plan with only a policy is that of a single command.
#pragma once

#include <cordon/verify.hpp>

#include <memory>

#include "base/document/value.hpp"
#include "ecosystems/components.hpp"

#include "project/cells.hpp"

namespace cordon::environment {

using project::LeftOut;

struct Plan {
  Policy policy;  ///< The operator's.
  DependencyOptions dependencies;
  bool is_for_project = false;  ///< It gets the project's image and packages, in any mode.
  project::Config config;
  bool is_drafted = false;            ///< The repository has no config, or it is not read.
  std::optional<project::Cell> cell;  ///< Whose services, variables and steps it has.
  std::vector<ecosystems::Component> components;
  /// What a fetch would store: the packages of a component, or those of the config's own fetch.
  std::vector<ecosystems::Component> layers;
  std::vector<project::Tool> tools;  ///< One for each, the one that counts most first.
  std::vector<std::string>
      system_programs;  ///< Those that its commands call, and that a package has.
  std::vector<LeftOut> left_out;
  std::vector<std::string> warnings;
  std::filesystem::path checkout;  ///< The user's own, where the workspace is a temporary one.
  std::string commit = "HEAD";     ///< Of that checkout: the one whose age its packages have.
  bool tracks_changes = false;     ///< Of a scratch copy.
  bool is_for_mending = false;     ///< Somebody will work in it, so a step that fails only warns.
  std::shared_ptr<const project::Files> known_files;

  /// An empty one without a cell.
  const project::Profile& profile() const;
  /// The workspace's, with the list of them that was made for this plan.
  project::Files files() const;
  const std::filesystem::path& own_checkout() const {
    return checkout.empty() ? policy.workspace : checkout;
  }
  /// That of the cell's matrix, or empty.
  std::string cell_image() const { return cell && cell->matrix ? cell->matrix->image : ""; }
  /// The operator's or the config's. Nothing is fetched for it.
  std::optional<std::string> named_image() const;
  /// What the repository wants its packages fetched on.
  std::optional<std::string> base() const {
    return cell_image().empty() ? config.base : cell_image();
  }
};

/// As `cordon env --json` prints it.
document::Value to_value(const Plan& plan);

}  // namespace cordon::environment
