#pragma once

#include <filesystem>
#include <optional>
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
  const std::vector<std::string>& unignored() const {
    list();
    return unignored_;
  }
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

  /// The same files, as seen from one of their folders.
  Files below(const std::string& folder) const;
  const std::filesystem::path& root() const { return root_; }

 private:
  std::filesystem::path root_;
  std::vector<Glob> hidden_;
  std::shared_ptr<const workspace::Secrets> secrets_;
  std::vector<std::string> trusted_refs_;
  mutable std::vector<std::string> unignored_;
  std::string folder_;  ///< Where paths start, below the root.
  mutable std::optional<std::vector<std::string>> listed_;
};

}  // namespace cordon::project
