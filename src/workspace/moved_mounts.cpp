#include "workspace/moved_mounts.hpp"

#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "policy/aliases.hpp"
#include "workspace/hiding.hpp"

namespace cordon::workspace {
namespace {

/// The engine would create a missing mount point in the host's tree, and follow a link there.
bool has_mount_point(const Policy& policy, const std::string& path, const policy::Source& source) {
  if (policy.mode == Mode::scratch) return true;
  const auto status = os::Beneath(policy.workspace).status(path);
  return status && !S_ISLNK(status->st_mode) && S_ISDIR(status->st_mode) == S_ISDIR(source.mode);
}

}  // namespace

std::map<std::string, policy::Placed> find_mounts_in_workspace(const Policy& policy,
                                                               const policy::HostFacts& host,
                                                               const std::stop_token& stop) {
  std::map<std::string, policy::Placed> found;
  for (const std::string& alias : policy::wanted_aliases(host)) {
    for (const policy::Placed& mount : host.mounts) {
      if (mount.target == alias || !is_within(mount.target, alias) || found.contains(mount.target))
        continue;
      const std::string path = mount.target.substr(alias.size() + 1);
      if (!has_mount_point(policy, path, mount.source)) continue;
      policy::Placed moved{mount.source, child_path(policy::inside::workspace, path),
                           mount.writable};
      find_hidden(policy, moved, stop);
      found.emplace(mount.target, std::move(moved));
    }
  }
  return found;
}

}  // namespace cordon::workspace
