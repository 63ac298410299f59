// The programs that the caller's own shell would run, found without running any of them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "project/files.hpp"

namespace cordon::ecosystems {

namespace fs = std::filesystem;

/// A folder of the caller's that a variable can move.
struct Home {
  const char* variable;
  const char* below_home;

  fs::path path() const;
};

struct Candidate {
  fs::path path;
  std::size_t rank = 0;  ///< Its place on the caller's PATH, from 1.
};
/// The first that can be trusted is taken.
using Candidates = std::vector<Candidate>;

/// Of the first line that is no comment.
std::string first_word(std::string_view text);
/// The value of a line `key = value`.
std::string setting(std::string_view text, std::string_view key);
/// Of a small file, and of a folder, of the caller's. Empty if it cannot be read.
std::string text_of(const fs::path& file);
fs::directory_iterator entries_of(const fs::path& folder);
/// The program in the newest of the installed versions that `wanted` names. That is only ever
/// compared with their names, so it cannot lead to another folder. Empty if there is none.
fs::path select_version(const fs::path& versions, std::string_view wanted,
                        const std::string& program, const std::string& bin = "bin");
/// Puts first the version of asdf, mise or Volta that `files` pin, and their own default in place
/// of a shim.
void follow_version_managers(const project::Files& files, const std::string& program,
                             Candidates& candidates);
/// For a version manager that keeps ROOT/shims beside ROOT/versions: the program of the first of
/// `wanted` that is installed, else of its own default. Any other path stays as it is.
fs::path behind_shim(const fs::path& program, std::vector<std::string> wanted);

/// Whether the host image shows it by itself.
bool is_system_path(const fs::path& path);
/// Whether it holds more than tools: the home folder, keyrings or credentials.
bool is_shared_folder(const fs::path& folder);

class CallersTools {
 public:
  /// A version file among `files` selects among the versions that the caller has installed.
  /// Nothing in an `untrusted` folder, or that leads through one, is ever found.
  CallersTools(project::Files files, std::vector<fs::path> untrusted);

  /// The program itself, never a version manager's shim.
  std::optional<Candidate> find(const std::string& program) const;
  const project::Files& files() const { return files_; }
  const std::vector<fs::path>& path() const { return path_; }

  /// `path`, and each path that its links lead to. Empty if that is not to be trusted.
  std::vector<fs::path> links_of(const fs::path& path) const;
  bool overlaps_untrusted(const fs::path& folder) const;
  /// The caller's PATH without what the repository controls.
  std::string trusted_path() const;

 private:
  project::Files files_;
  std::vector<fs::path> untrusted_;
  std::vector<fs::path> path_;
};

}  // namespace cordon::ecosystems
