// The first steps of verify and check. Each throws NotRun or a Refusal.
#pragma once

#include <stop_token>

#include "cordon/verify.hpp"
#include "git/repository.hpp"
#include "project/config.hpp"
#include "project/files.hpp"

namespace cordon::project {

/// Resolves the workspace and the mode, and refuses a mode without a container.
Policy sandboxed_policy(Policy policy, Mode default_mode);

/// Empty if the workspace has none. One that the operator names must exist.
std::optional<Config> load_config(const Policy& policy, const ConfigSource& source,
                                  const std::stop_token& stop);

/// Those that git does not ignore.
Tree tree_of(const Files& files);
/// Those of the workspace at a commit.
Tree tree_at(const Policy& policy, const std::string& commit);

/// The repository around the workspace, which `flag` needs.
git::Repository require_repository(const Policy& policy, std::string_view flag);

/// The commit that the operator's `ref` names.
std::string resolve_commit(const git::Repository& repository, const std::string& ref,
                           std::string_view flag, const std::stop_token& stop);

/// What to add to a message about a commit that is missing.
std::string fetch_advice(const git::Repository& repository);

}  // namespace cordon::project
