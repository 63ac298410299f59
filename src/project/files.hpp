#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/document/value.hpp"
#include "base/text/glob.hpp"
#include "cordon/policy.hpp"
#include "workspace/secrets.hpp"

namespace cordon::project {

/// Reads a repository's files on the host. It gives only what a command in the sandbox could read
/// too, since the content may end up in a message or an image.
class Files {
 public:
  explicit Files(std::filesystem::path root, std::vector<Glob> hidden = {})
      : root_(std::move(root)), hidden_(std::move(hidden)) {}
  /// For a policy whose workspace is resolved.
  static Files of(const Policy& policy);

  bool has(const std::string& path) const;
  bool has_any(std::initializer_list<const char*> paths) const;
  /// Whether it is a folder, reached through no link and not hidden.
  bool has_folder(const std::string& path) const;
  /// The paths, in order, of the files that git does not ignore, without installed dependencies.
  const std::vector<std::string>& list() const;
  /// The untracked files that are not among them only because a trusted commit ignores them.
  const std::vector<std::string>& unignored() const { return listing().unignored; }
  /// What git ignores, relative to the root. A folder stands for all in it, and ends with a slash.
  const std::vector<std::string>& ignored() const { return start_listing_ignored().get(); }
  /// Whether list() has it, from whichever folder. The path may start with "..".
  bool is_listed(const std::string& path) const;
  bool is_inside(const std::string& path) const;
  /// Those of them with this name.
  std::vector<std::string> named(std::string_view name) const;
  /// Empty if there is no such entry. Throws document::Invalid if it cannot be read, or is too
  /// large.
  std::optional<std::string> read(const std::string& path, std::size_t limit = 64U << 20U) const;
  /// As read(), but it must exist.
  std::string require(const std::string& path) const;

  /// As UTF-8 with Unix line ends. Empty if it is absent or cannot be read.
  std::string text(const std::string& path) const;
  /// Null if there is no such file. They throw document::Invalid, which names it.
  document::Value json(const std::string& path) const;
  document::Value toml(const std::string& path) const;
  document::Value xml(const std::string& path) const;

  /// The same files, as seen from one of their folders.
  Files below(const std::string& folder) const;
  /// The same files, but list() lacks those of these folders.
  Files without(const std::vector<std::string>& folders) const;
  const std::vector<std::string>& left_out() const { return left_out_; }

  /// By it and all its copies.
  std::size_t bytes_read() const { return listing_->bytes_read; }

  const std::filesystem::path& root() const { return root_; }
  /// Where paths start, below the root.
  const std::string& folder() const { return folder_; }

 private:
  /// Of the root. It is made once, for all copies and threads.
  struct Listing {
    std::once_flag made;
    std::atomic<std::size_t> bytes_read = 0;
    std::vector<std::string> paths;
    std::vector<std::string> unignored;
    std::once_flag ignored_started;
    std::shared_future<std::vector<std::string>> ignored;
  };

  const Listing& listing() const;
  const std::shared_future<std::vector<std::string>>& start_listing_ignored() const;
  bool admit(const std::string& path, bool is_folder, std::vector<std::string>& paths) const;

  std::filesystem::path root_;
  std::vector<Glob> hidden_;
  std::shared_ptr<const workspace::Secrets> secrets_;
  std::vector<std::string> trusted_refs_;
  std::shared_ptr<Listing> listing_ = std::make_shared<Listing>();
  std::string folder_;
  std::vector<std::string> left_out_;
  mutable std::optional<std::vector<std::string>> part_;  ///< What list() gives, if that is less.
};

/// A repository's files, in its working tree or at a commit.
struct Tree {
  /// The paths of those that are directly in the folder.
  std::function<std::vector<std::string>(const std::string& folder)> list;
  /// Empty if there is none. Throws document::Invalid.
  std::function<std::optional<std::string>(const std::string& path)> read;
};

/// `path` as seen from the workspace, for one that is written in `folder`.
std::string path_from(const std::string& folder, std::string_view path);

/// The innermost of `folders` that is or holds `path`.
std::optional<std::string> holder_of(std::string path, const std::set<std::string>& folders);

}  // namespace cordon::project
