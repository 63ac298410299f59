#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cordon/policy.hpp"
#include "text/glob.hpp"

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
  /// The paths, in order, of all but folders: at the root, and anywhere below `folders`.
  std::vector<std::string> list(std::initializer_list<std::string_view> folders) const;
  /// Empty if there is no such entry. Throws json::Invalid if it cannot be read, or is too large.
  std::optional<std::string> read(const std::string& path, std::size_t limit = 64U << 20U) const;
  /// As read(), but it must exist.
  std::string require(const std::string& path) const;

 private:
  std::filesystem::path root_;
  std::vector<Glob> hidden_;
};

}  // namespace cordon::project
