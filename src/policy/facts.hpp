// Everything that planning needs to know about the world. Gathered first, so that planning is pure.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cordon/policy.hpp"
#include "policy/additions.hpp"
#include "protocol/messages.hpp"

namespace cordon::policy {

/// Paths inside the container.
namespace inside {
inline constexpr const char* workspace = "/workspace";
/// Packages that are found by a search upwards from the workspace are found here last.
inline constexpr const char* lent_packages = "/node_modules";
/// Folders of that name hold packages at any depth, and are never a part of a copy's changes.
inline constexpr const char* package_folder = lent_packages + 1;
inline constexpr const char* home = "/home/cordon";
/// It stays first on PATH. Its programs choose among the packages of several components.
inline constexpr const char* switches = "/home/cordon/.cordon-bin";
/// A snapshot's tools and packages, and those that belong in a workspace that is not a copy.
inline constexpr const char* packages = "/cordon-deps";
inline constexpr const char* packages_of_project = "/cordon-deps/project";
inline constexpr const char* tools = "/cordon-tools";
inline constexpr const char* own = "/.cordon";
inline constexpr const char* supervisor = "/.cordon/supervisor";
inline constexpr const char* fifo = "/.cordon/pipe";
inline constexpr const char* input_fifo = "/.cordon/input";
inline constexpr const char* git = "/.cordon/git";
/// On Docker, the volume that takes what is written to the overlays. Commands cannot open it.
inline constexpr const char* writes = "/.cordon/writes";
inline constexpr const char* name_server = "127.0.0.53";
}  // namespace inside

/// Names in the folder of a shared copy, and in the volume for its writes.
namespace shared {
inline constexpr const char* workspace = "workspace";
inline constexpr const char* packages = "packages";
/// Of an overlay. Without the first, each file that is copied up is flushed to the disk. Without
/// the second, the kernel renames no folder of the lower layer. It takes privileges.
inline constexpr const char* options = "volatile,redirect_dir=on";
inline constexpr const char* rootless_options = "volatile";
}  // namespace shared

inline constexpr const char* host_image = "host";
/// What a build starts from where the host image will not do, and the default where there is none.
inline constexpr const char* debian_image = "docker.io/library/debian:bookworm-slim";

/// A host file or folder that will be mounted.
struct Source {
  std::string path;  ///< Real: free of links.
  protocol::FileId id;
  User owner;
  std::uint32_t mode = 0;
  std::map<std::string, protocol::FileId> submounts;  ///< By path relative to this one.
};

struct Placed {
  Source source;
  std::string target;
  bool writable = false;
  std::vector<std::string> hidden_files;  ///< Below the target, as paths inside the container.
  std::vector<std::string> hidden_folders;
};

/// What a bound workspace needs on top of its own mount. Keys are paths inside the container.
struct TreeFacts {
  std::vector<Placed> pinned;   ///< Cannot be renamed in workspace-write.
  std::vector<Placed> guarded;  ///< Stays read-only in workspace-write.
  std::optional<Source> external_git;
  std::vector<Placed> read_only;  ///< More that git needs, such as borrowed objects.
  std::map<std::string, std::string> replaced_files;
  std::vector<std::string> hidden_folders;
  std::vector<std::string> kernel_mounts;  ///< Not searched. Relative to the workspace.
  std::vector<std::string> secrets;        ///< What is hidden unasked, relative to the workspace.
};

struct HostFacts {
  User caller;
  std::uint32_t umask = 022;
  std::uint64_t max_open_files = 0;  ///< The caller's hard limits.
  std::uint64_t max_processes = 0;
  std::string boot_id;
  std::uint64_t net_namespace = 0;
  std::uint64_t ipc_namespace = 0;

  std::string run_id;
  std::string owner_token;
  std::string cache_folder;
  bool is_linux = true;  ///< Otherwise the engine is in a virtual machine.
  std::string supervisor_path;
  std::string fifo_path;
  std::string input_fifo_path;
  std::vector<std::string> own_folders;  ///< Cordon's config, cache and state.

  Source workspace;
  bool workspace_folds_names = false;  ///< Known only in the bound modes.
  TreeFacts tree;
  std::vector<Placed> mounts;                     ///< The operator's, toolchains included.
  std::vector<std::string> kernel_mounts;         ///< To cover, where /sys is the host's.
  std::vector<Placed> system;                     ///< What the host image is made of.
  std::vector<std::string> more_hidden;           ///< Patterns for what hidden links lead to.
  std::map<std::string, std::string> home_files;  ///< By name: the caller's settings for git.
  Additions additions;
  /// Mounts whose target lies below an alias, by that target, as they would be in the workspace.
  std::map<std::string, Placed> mounts_in_workspace;
  std::vector<std::string> warnings;
};

struct EngineFacts {
  enum class Kind : std::uint8_t { podman, docker, kubernetes };
  Kind kind = Kind::podman;
  std::string program;
  std::string version;
  std::string cgroups;  ///< "v1" or "v2".
  std::string runtime;
  std::string preferred_runtime;  ///< Set when the default one is known not to work here.
  bool rootless = false;
  bool selinux = false;
  bool through_service = false;  ///< Podman's client for a service, which has fewer flags.
  bool remote = false;
  bool sees_cache = true;  ///< False once a start has shown that it cannot bind Cordon's files.
  bool has_ipv6 = false;
  bool remaps_users = false;  ///< Docker's userns-remap.
  bool is_snap = false;
  std::string images_folder;   ///< Of Podman's store, if that is on this machine.
  std::string volumes_folder;  ///< Docker's, as its daemon sees it.
  std::string platform;        ///< As an image's. Empty if it does not say.
  bool has_overlays = true;    ///< False once a start has shown that it mounts none.

  bool is_cluster() const { return kind == Kind::kubernetes; }
  /// The one that starts this policy's containers.
  const std::string& runtime_for(const Policy& policy) const {
    if (!policy.oci_runtime.empty()) return policy.oci_runtime;
    return preferred_runtime.empty() ? runtime : preferred_runtime;
  }
  std::string name() const {
    return is_cluster() ? "kubernetes" : kind == Kind::podman ? "podman" : "docker";
  }
};

/// An image's HEALTHCHECK.
struct HealthCheck {
  std::vector<std::string> argv;
  std::chrono::milliseconds timeout{};   ///< For each try.
  std::chrono::milliseconds patience{};  ///< Until an engine would call it unhealthy.
};

struct ImageFacts {
  std::string id;
  std::string platform;  ///< "linux/amd64"
  std::vector<std::string> env;
  std::vector<std::string> volumes;
  bool is_checkpoint = false;
  /// What its maker meant it to run. Only a service does.
  std::vector<std::string> entrypoint;
  std::vector<std::string> command;
  std::string workdir;
  std::vector<std::uint16_t> ports;  ///< Of TCP, the lowest first.
  std::optional<HealthCheck> health_check;
  /// Those with a file capability. Unset until a service's supervisor has looked for them.
  std::optional<std::vector<std::string>> capable_programs;
};

}  // namespace cordon::policy
