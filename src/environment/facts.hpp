// What a repository says of its environment. Reading it runs none of its code.
#pragma once

#include <set>
#include <stop_token>

#include "environment/ci/suites.hpp"
#include "environment/plan.hpp"
#include "project/write.hpp"

namespace cordon::environment {

using ecosystems::Found;

/// How much of CI a draft has.
enum class Extent : std::uint8_t { default_profile, all_profiles, all_cells };

struct Facts {
  std::optional<project::Config> config;
  ecosystems::Search components;  ///< With suggestions if there is no config.
  std::set<std::string> reached;  ///< The folders of those that the config's commands may use.
  std::map<std::string, std::vector<project::Tool>> version_files;  ///< By folder.
  /// What each command calls through scripts, by its folder and its text.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> called;
  std::vector<std::string> mistakes;  ///< In files that the plan can do without.
  std::vector<project::Tool> tools_of_ci;
  // Only without a config:
  Extent extent = Extent::default_profile;
  ci::Suites suites;
  /// Those of a compose file or a devcontainer, which only count where CI has no test.
  std::vector<project::Service> used_services;
  std::vector<project::Service> other_services;
  std::set<std::string> named_by_ci;  ///< The folders of the components that its files mention.
  project::Remarks formatters;

  std::shared_ptr<const project::Files> files;
};

/// `policy` comes from project::sandboxed_policy(). Throws document::Invalid.
Facts read_facts(const Policy& policy, std::optional<project::Config> config,
                 Extent extent = Extent::default_profile);

/// Reads and resolves. Without a config, the plan has the draft's profile, if there can be one.
Plan plan_project(const Policy& policy, const DependencyOptions& options,
                  std::optional<project::Config> config, Extent extent = Extent::default_profile);

/// For the files in a temporary `folder`, in place of those of the user's `checkout`.
Policy policy_in(const std::filesystem::path& folder, Policy policy, const std::string& checkout);

/// Gives the plan of such a folder what that checkout would be lent.
void stand_in_for(const std::filesystem::path& checkout, Plan& plan);

/// The same plan for the files in `folder`, which get what the plan's workspace would be lent.
Plan plan_in(const std::filesystem::path& folder, const Plan& plan);

/// For a person or an agent to work in. Unless a profile or a cell is wanted, a config that cannot
/// be read gives only a warning, since this is where it gets mended. Throws a Refusal.
Plan plan_for_work(const Policy& policy, const DependencyOptions& options,
                   const ConfigSource& source, const std::optional<std::string>& wanted,
                   const std::stop_token& stop);

}  // namespace cordon::environment
