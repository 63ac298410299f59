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

/// The parts of resolve() that choose the tools. This one fills in those of a plan that has its
/// components.
void resolve_tools(Plan& plan, const Facts& facts);
/// The first that states a version decides, unless a later one `overrides` it. Ranges add up.
void note_version(std::vector<project::Tool>& tools, const project::Tool& stated,
                  bool overrides = false);
/// Adds the tool that has the program, or else the program itself if a system package has it.
void note_call(std::vector<project::Tool>& tools, std::vector<std::string>& system_programs,
               const project::Program& program);

}  // namespace cordon::environment
