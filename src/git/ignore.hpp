// Ignore rules as they were at one time, whatever has become of their files since.
#pragma once

#include <set>
#include <stop_token>

#include "git/command.hpp"

namespace cordon::git {

struct IgnoreRules {
  std::string prefix;  ///< The folder of the work tree that the paths in question start from.
  std::map<std::string, std::string> files;  ///< Each .gitignore, by its path in the work tree.
  std::string excludes;                      ///< The caller's, and then the repository's.
};

/// All but those of the files in `folder` and below it.
IgnoreRules rules_above(const Repository& repository, const fs::path& folder,
                        const std::stop_token& stop);

/// Those of `paths` that git would ignore as files. None where there is no git.
std::set<std::string> ignored_among(const std::vector<std::string>& paths, const IgnoreRules& rules,
                                    const std::stop_token& stop);

/// As list_files(), without the untracked files that the rules of a trusted commit ignore: HEAD,
/// the default branch, and `refs`. Those it returns. So a change cannot let in what the user keeps
/// out.
std::vector<std::string> list_trusted_files(
    const Repository& repository, const fs::path& folder, Listing listing,
    const std::vector<std::string>& refs, const std::stop_token& stop,
    const std::function<void(std::string_view)>& visit,
    const std::function<void(const Unlisted&)>& unlisted = {});

}  // namespace cordon::git
