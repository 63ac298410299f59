#include "policy/user.hpp"

#include <sys/stat.h>

#include "base/text/strings.hpp"

namespace cordon::policy {
namespace {

constexpr User root{0, 0};

bool only_root_can_use(const Source& source, bool writable) {
  const std::uint32_t needed =
      S_IROTH | (S_ISDIR(source.mode) ? S_IXOTH : 0) | (writable ? S_IWOTH : 0);
  return source.owner.uid == 0 && (source.mode & needed) != needed;
}

}  // namespace

User choose_user(const Policy& policy, const HostFacts& host, const EngineFacts& engine) {
  if (policy.root) return root;
  if (policy.user) return *policy.user;
  // Rootless Docker maps uid 0 to the caller, and every other uid to a stranger.
  if (engine.kind == EngineFacts::Kind::docker && engine.rootless) return root;
  if (host.caller.uid != 0) return host.caller;
  if (host.workspace.owner.uid != 0) return host.workspace.owner;
  // Files written to the tree must belong to its owner.
  if (policy.mode == Mode::workspace_write) return root;
  if (policy.mode != Mode::scratch && only_root_can_use(host.workspace, false)) return root;
  for (const Placed& mount : host.mounts) {
    if (only_root_can_use(mount.source, mount.writable)) return root;
  }
  return stand_in;
}

std::string user_name(User user) {
  return user.uid == 0 ? "root" : "cordon";
}

std::map<std::string, std::string> account_files(User user) {
  constexpr std::uint32_t nobody = 65534;
  std::string passwd =
      cat(user_name(user), ":x:", user.uid, ":", user.gid, "::", inside::home, ":/bin/sh\n");
  if (user.uid != 0) passwd += "root:x:0:0::/root:/bin/sh\n";
  if (user.uid != nobody) passwd += "nobody:x:65534:65534::/nonexistent:/bin/false\n";
  std::string group = "root:x:0:\n";
  if (user.gid != 0) group += cat("cordon:x:", user.gid, ":\n");
  if (user.gid != nobody) group += "nogroup:x:65534:\n";
  return {{"/etc/passwd", passwd}, {"/etc/group", group}};
}

}  // namespace cordon::policy
