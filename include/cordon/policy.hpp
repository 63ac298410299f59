// What the operator allows. Every default is the closed one.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/reason.hpp"

namespace cordon {

struct Bytes {
  std::uint64_t count = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
  friend auto operator<=>(const Bytes&, const Bytes&) = default;
};

inline namespace literals {
constexpr Bytes operator""_KiB(unsigned long long n) {
  return {n << 10U};
}
constexpr Bytes operator""_MiB(unsigned long long n) {
  return {n << 20U};
}
constexpr Bytes operator""_GiB(unsigned long long n) {
  return {n << 30U};
}
}  // namespace literals

/// Ordered from the narrowest to the widest.
enum class Mode { read_only, scratch, workspace_write, danger_full_access };
enum class Network { none, bridge, host };
enum class Pull { never, missing };
/// Where the workspace is inside. The other of the two paths is a link to it.
enum class WorkspacePath { fixed, host };

std::string_view to_string(Mode mode);
std::string_view to_string(Network network);

using Environment = std::map<std::string, std::string>;

struct User {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;

  friend bool operator==(const User&, const User&) = default;
};

struct Mount {
  std::filesystem::path source{};
  std::filesystem::path target{};  ///< Empty: the same path as the source.
  bool writable = false;
};

/// The host's 127.0.0.1 at `host_port` leads to `port` of the sandbox's loopback.
struct PublishedPort {
  std::uint16_t host_port = 0;
  std::uint16_t port = 0;
};

struct Limits {
  std::chrono::milliseconds timeout = std::chrono::minutes(10);  ///< For each command.
  Bytes memory = 4_GiB;
  std::uint32_t pids = 4096;
  std::optional<double> cpus{};
  Bytes disk = 10_GiB;                       ///< The largest scratch copy, at the start and later.
  Bytes max_output = 64_KiB;                 ///< Kept in a result, for each stream.
  std::optional<Bytes> kill_after_output{};  ///< Both streams together.
};

/// As in a pod's spec.
struct Toleration {
  std::string key{};
  std::optional<std::string> value{};  ///< Unset: any.
  std::string effect{};                ///< Empty: any.
};

/// For the engine "kubernetes". What is empty is left to kubectl and the cluster.
struct Kubernetes {
  std::string context{};
  std::string namespace_name{};
  /// How long a sandbox may wait for room in a quota, for a node, or for its image.
  std::chrono::milliseconds wait = std::chrono::minutes(10);
  std::map<std::string, std::string> node_selector{};
  std::vector<Toleration> tolerations{};
  std::string runtime_class{};
  std::vector<std::string> pull_secrets{};
  std::string service_account{};  ///< Its token is never mounted.
};

/// Later releases add members at the end of this and the other structs, so set them by name. Each
/// has an initializer, so that leaving it out draws no warning.
struct Policy {
  std::string engine = "auto";  ///< "auto", "podman", "docker", "kubernetes" or a path.
  std::string oci_runtime{};
  std::optional<std::string> image{};  ///< Wins over the image that a repository names.
  std::string default_image = "host";  ///< Used when nothing else names one.
  std::optional<std::vector<std::string>> allowed_images{};  ///< Globs for a repository's image.
  Pull pull = Pull::never;

  std::filesystem::path workspace{};  ///< Empty: the enclosing git root, else the current folder.
  std::optional<Mode> mode{};  ///< Unset: scratch for verify() and on Kubernetes, else read-only.
  std::optional<Mode> max_mode{};
  Network network = Network::none;
  std::optional<User> user{};
  Environment env{};  ///< Wins over a request's variables.
  std::map<std::string, std::string> labels{};
  std::vector<std::string> hide{};
  std::vector<Mount> mounts{};
  std::vector<std::filesystem::path> toolchains{};

  Limits limits{};
  bool no_spawn = false;
  bool require_full = false;

  WorkspacePath workspace_path = WorkspacePath::fixed;  ///< /workspace, or its path on the host.
  /// Adds the caller's own toolchains, and the packages of their caches that the project locks.
  bool auto_toolchains = false;

  /// Each is NAME, *.NAME or an address, with an optional :PORT, or the word "registries".
  std::vector<std::string> allow_host{};   ///< Any bytes may go to these.
  std::vector<std::string> allow_read{};   ///< GET, HEAD and git's fetch only.
  std::vector<std::string> build_hosts{};  ///< As allow_read, for the fetch of packages alone.
  std::vector<PublishedPort> publish{};
  Bytes snapshot_limit = 20_GiB;   ///< For all that is stored: packages and caches.
  std::uint32_t max_services = 8;  ///< For one profile. Each has the limits to itself.
  Kubernetes kubernetes{};
  Bytes cache_limit = 10_GiB;  ///< The largest cache of one profile.
  /// Untracked files with the usual names of secrets are hidden, and so are the host's sockets,
  /// unless one of these globs matches. `hide` wins.
  std::vector<std::string> show{};
  /// An untracked file stays out of a copy if the rules of one of these commits ignore it. Those of
  /// HEAD and of the default branch always count. verify() adds its base and its config's ref.
  std::vector<std::string> trusted_refs{};
  bool build = false;  ///< Stands for DependencyOptions::build in every call that has those.
  /// What to fetch on, unless the call or the repository names an image. Empty: `host` if that has
  /// what the project needs besides tools, else Debian's image.
  std::string base_image{};
  /// Each is NAME@HOST[:PORT]. Commands get a placeholder in the variable NAME. In the headers of
  /// requests to that host, it is replaced with this process's value of NAME. It grants no host.
  std::vector<std::string> secrets{};
  /// Commands run as root, with the capabilities that a package manager needs, and can write the
  /// root folder, which goes with the container. For scratch mode, which it makes the default.
  bool root = false;
};

/// `defaults`, overridden by the operator's config file and then by the CORDON_* variables. No
/// other call of the library reads either.
Expected<Policy> load_operator_policy(Policy defaults = {});

}  // namespace cordon
