// Which folder is the workspace, and what in it needs care.
#pragma once

#include <array>
#include <filesystem>
#include <stop_token>

#include "git/repository.hpp"
#include "policy/facts.hpp"
#include "workspace/hiding.hpp"

namespace cordon::workspace {

namespace fs = std::filesystem;

inline constexpr std::array config_names{".cordon.yml", ".cordon.yaml"};

/// The real path of the named folder or, if none is named, of the default one.
fs::path find_workspace(const fs::path& named);

/// Refuses a relative workdir that is not a folder inside the workspace.
void check_workdir(const fs::path& workspace, const std::string& workdir);

/// The workspace's own repository, and the folders in which its git files may lie.
struct GitView {
  std::optional<git::Repository> root;
  std::vector<fs::path> areas;
};
GitView view_git(const fs::path& workspace);

/// For the cause in errno.
[[noreturn]] void refuse_unreadable(const std::string& path);

/// Warnings about the workspace that hold in every container mode.
std::vector<std::string> workspace_warnings(const Policy& policy, const std::stop_token& stop);

/// Notices what workspace-write cannot prevent: a guarded path that appears, or that is swapped
/// by renaming a folder above it.
class Tripwire {
 public:
  Tripwire(const fs::path& workspace, const policy::TreeFacts& tree);
  /// Each change is reported once.
  std::vector<std::string> check();

 private:
  std::string fingerprint(const std::string& path) const;

  fs::path workspace_;
  std::map<std::string, std::string> seen_;
};

}  // namespace cordon::workspace
