// A sandbox's changes on the host's disk. docs/changes.md describes the format, which later
// releases must go on reading.
#pragma once

#include <filesystem>

#include "base/host/files.hpp"
#include "cordon/policy.hpp"
#include "workspace/manifest.hpp"

namespace cordon::changes {

namespace fs = std::filesystem;
using workspace::FileState;

struct Change {
  std::string path;
  FileState before;  ///< As it was sent.
  FileState after;

  bool operator==(const Change&) const = default;
  static auto fields(auto& m) { return std::tie(m.path, m.before, m.after); }
};

struct ChangeSet {
  std::vector<Change> changes;       ///< Sorted by path.
  std::vector<std::string> unknown;  ///< Files and folders that could not be read, or stored.
  std::vector<std::string> warnings;

  static auto fields(auto& m) { return std::tie(m.changes, m.unknown, m.warnings); }
};

/// What git has in one repository of the copy.
struct Commits {
  std::string head;  ///< Empty if it has no commit.
  /// Those that lead to what the host lacked, by names such as "heads/a", "stash" and "stash-1".
  std::map<std::string, std::string> refs;
  /// The blob of each new file of git's `objects`, and of each of Git LFS as "lfs/DIGEST".
  std::map<std::string, std::string> objects;
  /// The files that a commit changed, and that are as they were sent again.
  std::vector<Change> restored;

  bool operator==(const Commits&) const = default;
  static auto fields(auto& m) { return std::tie(m.head, m.refs, m.objects, m.restored); }
};
/// By the repository's folder: "" for the workspace's own.
using AllCommits = std::map<std::string, Commits>;

/// What `apply --branch` has put into the host's repositories.
struct Taken {
  std::vector<std::string> tips;
  std::map<std::string, Change> changes;
  static auto fields(auto& m) { return std::tie(m.tips, m.changes); }
};

/// What was fixed when the sandbox opened.
struct About {
  fs::path workspace;
  bool is_copy = false;
  std::vector<std::string> hide;
  std::vector<std::string> borrowed;
  bool owns_package_folders = false;
  std::uint64_t disk_limit = 0;

  static auto fields(auto& m) {
    return std::tie(m.workspace, m.is_copy, m.hide, m.borrowed, m.owns_package_folders,
                    m.disk_limit);
  }
};

/// What it takes to open another sandbox like it.
struct Origin {
  Policy policy;                       ///< The operator's. Its variables are not stored.
  std::vector<std::string> variables;  ///< Their names.
  std::string image;                   ///< What it ran on: an image, or a snapshot.
  std::optional<User> user;
  bool is_for_project = false;
  std::optional<std::string> profile;
  std::string image_workdir;

  static auto fields(auto& m) {
    auto& p = m.policy;
    return std::tie(m.variables, m.image, m.user, m.is_for_project, m.profile, m.image_workdir,
                    p.engine, p.oci_runtime, p.image, p.workspace, p.mode, p.network, p.user,
                    p.labels, p.hide, p.show, p.mounts, p.toolchains, p.auto_toolchains, p.no_spawn,
                    p.require_full, p.workspace_path, p.allow_host, p.allow_read, p.publish,
                    p.secrets, p.root, p.kubernetes.context, p.kubernetes.namespace_name,
                    p.limits.timeout, p.limits.memory, p.limits.pids, p.limits.cpus, p.limits.disk,
                    p.limits.max_output, p.limits.kill_after_output);
  }
};

/// Contents, each in a file that has its hash for a name.
class Blobs {
 public:
  explicit Blobs(fs::path folder) : folder_(std::move(folder)) {}

  const fs::path& folder() const { return folder_; }
  fs::path path(const std::string& id) const { return folder_ / id; }
  bool has(const std::string& id) const;

  /// One at a time: begin(), add() for each piece, and finish(), which returns the id.
  void begin();
  void add(std::string_view bytes);
  std::string finish();
  /// In place of finish().
  void abandon();

  void remove_all_but(const std::set<std::string>& kept) const;

 private:
  fs::path folder_;
  os::Fd draft_;
  Hasher hasher_;
};

/// In the folder of a sandbox that has closed, for programs other than Cordon.
inline constexpr const char* patch_name = "changes.patch";

class Store {
 public:
  explicit Store(fs::path folder) : folder_(std::move(folder)) {}

  const fs::path& folder() const { return folder_; }
  void create(const About& about) const;
  bool exists() const;
  void discard() const { host::remove_tree(folder_); }

  /// Hold it while reading or writing the lists and the blobs.
  os::Fd lock(const std::stop_token& stop) const { return host::lock_file(folder_ / "lock", stop); }

  About about() const;
  /// Release 2 kept none, so its sandboxes have one without any grant.
  Origin origin() const;
  void set_origin(const Origin& origin) const;
  Blobs blobs() const { return Blobs(folder_ / "blobs"); }
  ChangeSet changes() const;
  AllCommits commits() const;
  /// Also removes the blobs that no list needs any more.
  void set_changes(const ChangeSet& set, const AllCommits& all) const;
  Taken taken() const;
  void set_taken(const Taken& taken) const;
  /// By path, what was last written to the host.
  std::map<std::string, Change> applied() const;
  void set_applied(const std::map<std::string, Change>& applied) const;

  /// The paths that apply takes back, since the copy no longer has what was applied.
  std::vector<std::string> taken_back() const;
  /// The changes, and one back to what was sent for each path that was applied and then restored.
  std::vector<Change> wanted() const;
  std::size_t count_unapplied() const;
  /// Branches, tags and stashes.
  std::size_t count_untaken_refs() const;
  bool has_work() const { return count_unapplied() + count_untaken_refs() > 0; }

  /// Room for the lists and a few small files, for when something else fills the disk.
  void reserve_room() const;
  void release_room() const;

  /// Its sandbox was looked at once more before it closed.
  bool is_final() const { return host::status_of(folder_ / "final").has_value(); }
  void mark_as_final() const { host::replace_file(folder_ / "final", "", 0600); }

 private:
  fs::path folder_;
};

}  // namespace cordon::changes
