#include "workspace/survey.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/write_record.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/caller.hpp"
#include "policy/aliases.hpp"
#include "policy/validate.hpp"
#include "workspace/hiding.hpp"
#include "workspace/workspace.hpp"

namespace cordon::workspace {
namespace {

namespace inside = policy::inside;

/// The engine would create a missing mount point in the host's tree, and follow a link there.
void check_target(const Policy& policy, const policy::Placed& placed, std::string_view field) {
  const auto refuse = [&](std::string_view problem) {
    throw Refusal(Code::invalid_request, cat(field, ": the target ", quote(placed.target), problem),
                  "give another target, as in SRC:DST");
  };
  if (policy::is_reserved_target(placed.target)) refuse(" is part of the sandbox");
  if (policy.mode == Mode::scratch || !is_within(placed.target, inside::workspace)) return;
  const auto status = os::Beneath(policy.workspace)
                          .status(placed.target.substr(std::strlen(inside::workspace) + 1));
  if (!status || S_ISLNK(status->st_mode))
    refuse(" must exist in the workspace, and not be a link");
}

/// A link in the workspace, or one named as a package folder, is a repository's word, not the
/// operator's.
policy::Source describe_mount_source(const Policy& policy, const Sources& sources,
                                     const fs::path& path, std::string_view field) {
  const auto refuse = [&](const fs::path& link) {
    throw Refusal(Code::invalid_request,
                  cat(field, ": ", quote(link.native()), " is a link that a repository controls"),
                  "name the path that you mean by its real name");
  };
  fs::path reached;
  for (const fs::path& name : fs::absolute(path)) {
    const auto next = host::real_path(reached / name);
    if (!next) return sources.describe(path, field);  // Which says what is wrong.
    const bool is_repositorys =
        !reached.empty() && (is_within(reached.native(), policy.workspace.native()) ||
                             name == policy::inside::package_folder);
    if (is_repositorys && !is_one_of(name.native(), {"", ".", ".."}) && *next != reached / name)
      refuse(reached / name);
    reached = *next;
  }
  policy::Source source = sources.describe(reached, field);
  if (source.path != reached) refuse(reached);  // It became one just now.
  return source;
}

std::vector<policy::Placed> operator_mounts(const Policy& policy, const Sources& sources) {
  std::vector<policy::Placed> all;
  const auto add = [&](const Mount& mount, std::string_view field) {
    const policy::Placed placed{
        describe_mount_source(policy, sources, mount.source, field),
        policy::normal_target(mount.target.empty() ? fs::absolute(mount.source) : mount.target),
        mount.writable};
    sources.refuse_engine_sockets(placed.source, field);
    check_target(policy, placed, field);
    for (const policy::Placed& earlier : all) {
      if (earlier.target != placed.target) continue;
      if (earlier.source.path == placed.source.path && earlier.writable == placed.writable) return;
      throw Refusal(Code::invalid_request,
                    cat(field, ": two mounts have the target ", quote(placed.target)),
                    "keep one of them");
    }
    all.push_back(placed);
  };
  for (const Mount& mount : policy.mounts) add(mount, "mount");
  for (const fs::path& toolchain : policy.toolchains) add({.source = toolchain / ""}, "toolchain");
  return all;
}

std::vector<std::string> writable_paths(const Policy& policy, const policy::HostFacts& facts) {
  std::vector<std::string> paths;
  if (policy.mode == Mode::workspace_write) paths.push_back(facts.workspace.path);
  for (const policy::Placed& mount : facts.mounts) {
    if (mount.writable) paths.push_back(mount.source.path);
  }
  return paths;
}

void record_writable_paths(const Policy& policy, const policy::HostFacts& facts) {
  for (const policy::Placed& mount : facts.mounts) {
    if (mount.writable) host::record_writable(mount.source.path, host::Spared::nothing);
  }
  if (policy.mode != Mode::workspace_write) return;
  const auto dot_git = os::Beneath(policy.workspace).status(".git");
  const bool is_guarded = dot_git && (S_ISDIR(dot_git->st_mode) || S_ISREG(dot_git->st_mode));
  host::record_writable(policy.workspace,
                        is_guarded ? host::Spared::dot_git : host::Spared::nothing);
}

/// The engine would create a missing mount point in the host's tree, and follow a link there.
bool has_mount_point(const Policy& policy, const std::string& path, const policy::Source& source) {
  if (policy.mode == Mode::scratch) return true;
  const auto status = os::Beneath(policy.workspace).status(path);
  return status && !S_ISLNK(status->st_mode) && S_ISDIR(status->st_mode) == S_ISDIR(source.mode);
}

}  // namespace

std::vector<std::string> kernel_mounts() {
  std::vector<std::string> points = os::mount_points();
  std::erase_if(points, [](const std::string& point) { return !is_within(point, "/sys/fs"); });
  return points;
}

std::vector<std::string> interface_folders() {
  std::set<std::string> folders{"/sys/class/net"};
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator("/sys/class/net", absent)) {
    if (const auto real = host::real_path(entry.path())) folders.insert(real->parent_path());
  }
  return absent ? std::vector<std::string>() : std::vector(folders.begin(), folders.end());
}

policy::HostFacts survey(const Policy& given, const std::stop_token& stop) {
  Policy policy = given;
  const Sources sources;
  policy::HostFacts facts{.caller = {::geteuid(), ::getegid()},
                          .umask = os::own_umask(),
                          .max_open_files = os::most_open_files(),
                          .max_processes = os::most_processes(),
                          .boot_id = os::boot_id(),
                          .net_namespace = os::namespace_id("net"),
                          .ipc_namespace = os::namespace_id("ipc"),
                          .owner_token = host::process_token(),
                          .cache_folder = host::cache_folder(),
                          .is_linux = host::is_linux(),
                          .workspace = sources.describe(policy.workspace, "workspace"),
                          .mounts = operator_mounts(policy, sources)};
  const OwnFiles own = find_own_files(writable_paths(policy, facts));
  facts.own_folders = own.folders;
  record_writable_paths(policy, facts);
  protect_in_mounts(own, sources, facts.mounts);
  const MoreHidden more = follow_hidden_links(policy, stop);
  facts.more_hidden = more.patterns;
  append(policy.hide, more.patterns);
  if (const auto repository = git::open_root(policy.workspace))
    facts.home_files = git::caller_settings(*repository, stop).home_files(inside::home);
  if (policy.network == Network::host) facts.kernel_mounts = kernel_mounts();
  for (policy::Placed& mount : facts.mounts) find_hidden(policy, mount, stop);
  if (policy.image == policy::host_image && !facts.is_linux) {
    throw Refusal(Code::image_refused,
                  "the host image is made of this machine's programs, which are not for Linux",
                  "name an image with --image");
  }
  if (policy.image == policy::host_image) facts.system = sources.system();
  if (policy.mode != Mode::scratch) {
    policy::require_mountable(facts.workspace.path);
    sources.refuse_engine_sockets(facts.workspace, "workspace");
    facts.workspace_folds_names = host::folds_names(policy.workspace);
    facts.tree = survey_tree(policy, sources, own, stop);
  }
  facts.warnings = workspace_warnings(policy, stop);
  append(facts.warnings, more.warnings);
  return facts;
}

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
