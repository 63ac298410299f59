// From the operator's patterns to the paths that a sandbox must not show.
#pragma once

#include <stop_token>

#include "base/text/glob.hpp"
#include "git/repository.hpp"
#include "policy/facts.hpp"

namespace cordon::workspace {

/// The path in the workspace that `link` leads to, on the host or else inside a sandbox.
std::optional<std::string> target_in_workspace(const std::filesystem::path& workspace,
                                               const std::string& link);

std::vector<Glob> hide_globs(const Policy& policy);

/// For the command line, where "./key" is likely to mean the one in the caller's folder. Adds the
/// whole path of each such pattern.
std::vector<std::string> with_paths_from_here(std::vector<std::string> patterns);

struct MoreHidden {
  std::vector<std::string> patterns;
  std::vector<std::string> warnings;
};
/// A link holds nothing but a name, so hiding one has to hide what it leads to in the workspace.
MoreHidden follow_hidden_links(const Policy& policy, const std::stop_token& stop);

/// Notes the paths to hide in a mount that stands for a part of the workspace.
void find_hidden(const Policy& policy, policy::Placed& mount, const std::stop_token& stop);

/// The folders that the workspace's repository borrows objects from, without the hidden ones.
std::vector<std::filesystem::path> shown_alternates(const git::Repository& repository,
                                                    const std::vector<Glob>& hidden);

}  // namespace cordon::workspace
