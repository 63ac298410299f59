// Files at paths that the operator or Cordon chose. For a repository's paths see os::Beneath.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/os/fd.hpp"

namespace cordon::host {

namespace fs = std::filesystem;

std::optional<struct stat> status_of(const fs::path& path);
/// With every link resolved. Empty, with errno set, if it does not exist.
std::optional<fs::path> real_path(const fs::path& path);

/// The content, or a little more than `limit` bytes of it.
std::string read_file(const fs::path& path, std::size_t limit);
std::optional<std::string> read_file_if_readable(const fs::path& path, std::size_t limit);

/// Readers see the old content or the new, never a part.
void replace_file(const fs::path& path, std::string_view content, mode_t mode);
/// replace_file(), unless the file already holds `content`.
void ensure_file(const fs::path& path, std::string_view content, mode_t mode);

/// Creates it with mode 0700, and throws if it belongs to somebody else. Returns its real path.
fs::path make_private_folder(const fs::path& path);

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
  ~TemporaryPath();

  const fs::path& get() const { return path_; }

  /// Removes those whose process was killed, and counts them.
  static std::size_t sweep();

 private:
  fs::path path_;
};

}  // namespace cordon::host
