// From the facts to a plan. Pure.
#pragma once

#include "base/model/refusal.hpp"
#include "environment/facts.hpp"
#include "project/write.hpp"

namespace cordon::environment {

/// The config of a repository that has none.
struct Draft {
  project::Config config;  ///< It has no profile if no kind of project was found.
  project::Remarks remarks;
  std::vector<std::string> kinds;  ///< "CMake", "npm in 'ui'" and so on.
  std::vector<std::string> notes;  ///< Why the profile may need an edit.
  std::vector<LeftOut> left_out;
};

Draft draft(const Facts& facts);
/// What to say of a workspace for which there is no draft.
Refusal no_project_in(const std::filesystem::path& workspace);

/// Throws document::Invalid if the config names a component that is none.
Plan resolve(const Policy& policy, const DependencyOptions& options, const Facts& facts);
Plan for_cell(Plan plan, project::Cell cell);

}  // namespace cordon::environment
