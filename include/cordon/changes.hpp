// What changed in a scratch copy, and files on their way in and out.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "cordon/reason.hpp"

namespace cordon {

struct FileChange {
  enum class Kind { added, modified, deleted };
  std::string path;  ///< Relative to the workspace.
  Kind kind = Kind::modified;
  bool is_binary = false;
  std::uint64_t added_lines = 0;
  std::uint64_t deleted_lines = 0;
};

struct DiffOptions {
  enum class Patch { whole, without_binary_data, none };
  Patch patch = Patch::whole;
  std::vector<std::string> paths{};  ///< Files and folders, relative to the workspace. Empty: all.
};

/// Against the copy as it was sent, whatever has been applied since.
struct Diff {
  std::vector<FileChange> files;  ///< Sorted by path.
  std::string patch;              ///< As `git apply` takes it.
  std::vector<std::string> warnings;
};

struct ApplyOptions {
  std::vector<std::string> paths{};  ///< As in DiffOptions.
  /// The project's config decides what a verification runs. It is written only if this is set and
  /// `paths` names that very file, so set it only for paths that a person gave.
  bool named_config = false;
  /// For apply_from(): no file is touched. This new branch gets the copy's commits, and one more
  /// for what was not committed. The copy's other new refs go below refs/cordon/ID/.
  std::string branch{};
};

/// Lines of the host's file that both sides changed. If the host deleted them, it is the next line.
struct ConflictingLines {
  std::string path;
  std::uint64_t first = 0;  ///< From 1.
  std::uint64_t last = 0;
};

/// Paths relative to the workspace, sorted.
struct Applied {
  /// These changed on the host too, and cannot be merged. If there is one, nothing was written.
  std::vector<std::string> conflicts;
  std::vector<std::string> written;   ///< Or deleted. Not those that the host had already.
  std::vector<std::string> withheld;  ///< A warning says why.
  std::vector<std::string> warnings;
  std::vector<std::string> refs{};    ///< With `branch`: the full names of those that were set.
  std::vector<std::string> merged{};  ///< Those of `written` that have the changes of both sides.
  std::vector<ConflictingLines> lines{};  ///< For those of the `conflicts` that are text.
};

struct Copied {
  std::vector<std::string> warnings;  ///< On what was left out.
};

std::string_view to_string(FileChange::Kind kind);

// Sandbox has the same four. These take the id of a warm sandbox. The first two also serve one
// that has closed, if its changes were kept.

Expected<Diff> diff_of(const std::string& id, const DiffOptions& options = {},
                       const std::stop_token& stop = {});

/// Takes the changes into the workspace on the host: all of them, or none.
Expected<Applied> apply_from(const std::string& id, const ApplyOptions& options = {},
                             const std::stop_token& stop = {});

/// The other way: merges into the copy what has changed on the host since. A text file in conflict
/// is written, with git's marks around both sides; any other stays as it is.
Expected<Applied> update_copy(const std::string& id, const std::stop_token& stop = {});
/// As `cp -R`. A path inside is absolute, or relative to the workspace.
Expected<Copied> copy_into(const std::string& id, const std::filesystem::path& source,
                           const std::string& inside, const std::stop_token& stop = {});

/// Writes only regular files and folders, and none where apply_from() would not.
Expected<Copied> copy_from(const std::string& id, const std::string& inside,
                           const std::filesystem::path& target, const std::stop_token& stop = {});

/// The changes of a sandbox that has closed, of which some have not been applied, or its
/// checkpoints.
struct KeptChanges {
  std::string id;
  std::filesystem::path workspace;
  std::size_t files = 0;
  std::size_t refs = 0;  ///< Branches, tags and stashes with new commits.
  std::string name{};
  std::map<std::string, std::string> labels{};
  std::vector<std::string> checkpoints{};
};

Expected<std::vector<KeptChanges>> list_kept_changes();

/// Removes the changes and the checkpoints of a sandbox that has closed. False if none were kept.
Expected<bool> discard_changes(const std::string& id);

}  // namespace cordon
