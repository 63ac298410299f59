// Files at paths that the operator or Cordon chose. For a repository's paths see os::Beneath.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/fd.hpp"

namespace cordon {
namespace fs = std::filesystem;
}  // namespace cordon

namespace cordon::host {

std::optional<struct stat> status_of(const fs::path& path);
/// With every link resolved. Empty, with errno set, if it does not exist.
std::optional<fs::path> real_path(const fs::path& path);

/// Whether a name there may have other spellings, as base/text/spelling.hpp has them.
bool folds_names(const fs::path& folder);

/// The content, or a little more than `limit` bytes of it.
std::string read_file(const fs::path& path, std::size_t limit);
std::optional<std::string> read_file_if_readable(const fs::path& path, std::size_t limit);

/// Readers see the old content or the new, never a part.
void replace_file(const fs::path& path, std::string_view content, mode_t mode);
/// replace_file(), unless the file already holds `content`.
void ensure_file(const fs::path& path, std::string_view content, mode_t mode);

/// Creates it with mode 0700, and throws if it belongs to somebody else. Returns its real path.
fs::path make_private_folder(const fs::path& path);

/// As far as it can be removed. It throws for no failure.
void remove_tree(const fs::path& path);

/// Held until the descriptor is closed. Waits for another holder, or throws Interrupted.
os::Fd lock_file(const fs::path& path, const std::stop_token& stop);

/// On disk, for reading and writing, and gone with its descriptor.
os::Fd unnamed_file();

/// A path below the cache's tmp folder, removed with all that it holds at the end of the scope.
class TemporaryPath {
 public:
  TemporaryPath();
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath() { remove_tree(path_); }

  const fs::path& get() const { return path_; }

  /// Removes those whose process was killed, and counts them.
  static std::size_t sweep();

 private:
  fs::path path_;
};

/// Where a path leads, and which links decide that.
struct Route {
  std::vector<std::filesystem::path> links;  ///< Each in a folder that is named by its real path.
  std::filesystem::path end;  ///< The real path, or else the first one on the way that is missing.
  int error = 0;              ///< Why `end` cannot be reached.
};

/// `path` is absolute.
Route follow_links(const std::filesystem::path& path);

/// For a link whose name tells its target, so that one that is there already is right.
void ensure_link(const std::filesystem::path& path, const std::filesystem::path& target);

/// A report that the operator asked for. It is claimed before anything runs, so that a bad path is
/// refused early, and so that a command that can write next to it cannot redirect or forge it.
class OutputFile {
 public:
  /// Removes an earlier report. Throws std::system_error.
  explicit OutputFile(const std::filesystem::path& path);

  void write(std::string_view content) const;
  /// For content that `produce` gives in pieces to the function that it is called with.
  using Sink = std::function<void(std::string_view)>;
  void write_pieces(const std::function<void(const Sink&)>& produce) const;

 private:
  std::filesystem::path path_;
  os::Fd folder_;
  os::Fd direct_;  ///< For a pipe or a device, or a file whose folder is not writable.
};

}  // namespace cordon::host
