// Host paths that will be mounted.
#pragma once

#include <filesystem>

#include "policy/facts.hpp"

namespace cordon::workspace {

class Sources {
 public:
  Sources();

  /// For a path that the operator named, so links are followed.
  policy::Source describe(const std::filesystem::path& path, std::string_view field) const;
  /// For a real path whose status the caller took without following a link.
  policy::Source describe(const std::string& real_path, const struct stat& status) const;

  /// Whoever reaches an engine's socket controls the host, and read-only does not stop a connect.
  void refuse_engine_sockets(const policy::Source& source, std::string_view field) const;

  /// /usr, and the public entries of /etc that are too large or change too often to be copied.
  std::vector<policy::Placed> system() const;

  /// Whether `path` is a mount point of the kernel's own, such as /proc.
  bool is_kernel_mount(const std::string& path) const;

 private:
  std::vector<std::string> mount_points_;
  std::vector<std::string> sockets_;
};

}  // namespace cordon::workspace
