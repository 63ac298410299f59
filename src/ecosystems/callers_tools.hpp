// The programs that the caller's own shell would run, found without running any of them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "project/files.hpp"

namespace cordon::environment {

/// Those that `--toolchain auto` looks for. No file of a repository adds to them.
const std::vector<std::string>& toolchain_programs();

/// Whether the host image shows it by itself.
bool is_system_path(const std::filesystem::path& path);
/// Whether it holds more than tools: the home folder, keyrings, or Cargo's credentials.
bool is_shared_folder(const std::filesystem::path& folder);

class CallersTools {
 public:
  /// A version file among `files` selects among the versions that the caller has installed.
  /// Nothing in an `untrusted` folder, or that leads through one, is ever found.
  CallersTools(project::Files files, std::vector<std::filesystem::path> untrusted);

  struct Found {
    std::filesystem::path path;  ///< Of the program itself, never of a version manager's shim.
    std::size_t rank = 0;        ///< Its place on the caller's PATH.
  };
  std::optional<Found> find(const std::string& program) const;

  /// The caller's installations of Python, as programs, that are the base of this environment.
  std::vector<std::filesystem::path> bases_of(const std::filesystem::path& virtualenv) const;

  /// `path`, and each path that its links lead to. Empty if that is not to be trusted.
  std::vector<std::filesystem::path> links_of(const std::filesystem::path& path) const;
  bool overlaps_untrusted(const std::filesystem::path& folder) const;
  /// The caller's PATH without what the repository controls.
  std::string trusted_path() const;

 private:
  std::optional<std::filesystem::path> behind_shim(const std::filesystem::path& shim) const;
  std::optional<std::filesystem::path> from_rustup(const std::string& program) const;
  std::optional<std::filesystem::path> from_nvm(const std::string& program,
                                                const std::string& wanted) const;

  project::Files files_;
  std::vector<std::filesystem::path> untrusted_;
  std::vector<std::filesystem::path> path_;
};

}  // namespace cordon::environment
