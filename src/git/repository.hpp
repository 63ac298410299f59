// Where a work tree's git folder is. A .git file or link is the repository's word, so it is
// believed only as far as it can be checked.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/host/files.hpp"
#include "git/config.hpp"

namespace cordon::git {

namespace fs = std::filesystem;

/// The paths are real ones.
struct Repository {
  fs::path work_tree;
  fs::path git_dir;
  fs::path common_dir;  ///< Differs from git_dir for a linked worktree.
  mutable std::shared_ptr<const host::TemporaryPath> stand_in;  ///< See stand_in_folder().
};

/// The content of a regular file at a real path, or a little more than `limit` bytes of it.
std::optional<std::string> read_plain(const fs::path& file, std::size_t limit);

/// Whether anything has this name, be it a link to nowhere.
bool has_entry(const fs::path& path);
bool within_any(const fs::path& path, const std::vector<fs::path>& areas);

/// The nearest folder from `start` upwards that has a .git entry.
std::optional<fs::path> enclosing_root(const fs::path& start);

/// The repository whose work tree is exactly `work_tree`. Its git folder may lie outside only if
/// that folder names this work tree in return, as those of linked worktrees and submodules do, or
/// shows that git has used it for this work tree.
std::optional<Repository> open_root(const fs::path& work_tree);

/// The repository that `folder` is part of.
std::optional<Repository> open_enclosing(const fs::path& folder);

/// A repository inside a workspace. Its git folder must lie within one of `areas`.
std::optional<Repository> open_nested(const fs::path& work_tree,
                                      const std::vector<fs::path>& areas);

/// Checks only that `git_dir` is a git folder.
std::optional<Repository> open_git_folder(const fs::path& git_dir, const fs::path& work_tree);

Repository make_empty(const fs::path& work_tree, const fs::path& git_dir);

/// For a work tree whose .git is not believed: an empty repository, made at `git_dir`, that ignores
/// the same files. Nothing if .git is neither a pointer nor a git folder.
std::optional<Repository> open_for_ignoring(const fs::path& work_tree, const fs::path& git_dir);

/// Whether the entry is objects, refs or logs of a git folder: large, and free of config files.
bool is_git_bulk(const fs::path& folder);

/// Whether git itself keeps something of this name at the top of its folder.
bool is_git_entry(std::string_view name);

/// Git on the host never reads a repository's config, where each release finds new ways to name a
/// program. It is given a folder that stands in for the shared part of the git folder: links to the
/// objects and refs, and a config of only those settings that are known to be plain data.
/// For GIT_COMMON_DIR. Made on first use, and removed with the last copy of `repository`.
const fs::path& stand_in_folder(const Repository& repository);

/// The harmless settings of the repository's own config files, without what those include.
std::vector<Setting> harmless_settings(const Repository& repository);

}  // namespace cordon::git
