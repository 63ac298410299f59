#include "workspace/sources.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::workspace {
namespace {

bool is_engine_name(std::string_view path) {
  return contains_any(base_name(path), {"docker", "podman", "containerd", "crio", "buildkit"});
}

/// The usual places, those that the variables name, and any listening socket with such a name.
std::vector<std::string> engine_sockets() {
  const std::string runtime =
      host::variable("XDG_RUNTIME_DIR").value_or(cat("/run/user/", ::geteuid()));
  const std::string home = host::home_folder().value_or("/");
  std::vector<std::string> candidates{"/var/run/docker.sock",
                                      "/run/docker.sock",
                                      "/run/podman/podman.sock",
                                      "/run/containerd/containerd.sock",
                                      runtime + "/docker.sock",
                                      runtime + "/podman/podman.sock",
                                      home + "/.docker/run/docker.sock",
                                      home + "/.docker/desktop/docker.sock",
                                      home + "/.colima/default/docker.sock",
                                      home + "/.config/colima/default/docker.sock"};
  for (const char* name : {"DOCKER_HOST", "CONTAINER_HOST"}) {
    const std::string address = host::variable(name).value_or("");
    if (address.starts_with("unix://")) candidates.push_back(address.substr(7));
  }
  for (const std::string& path : os::socket_paths()) {
    if (is_engine_name(path)) candidates.push_back(path);
  }
  std::sort(candidates.begin(), candidates.end());
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  std::vector<std::string> sockets;
  for (const std::string& candidate : candidates) {
    if (const auto real = host::real_path(candidate)) sockets.push_back(*real);
  }
  return sockets;
}

}  // namespace

Sources::Sources() : mount_points_(os::mount_points()), sockets_(engine_sockets()) {}

policy::Source Sources::describe(const fs::path& path, std::string_view field) const {
  const auto real = host::real_path(path);
  const auto status = real ? host::status_of(*real) : std::nullopt;
  if (!real || !status) {
    throw Refusal(Code::invalid_request,
                  cat(field, ": ", quote(path.native()), ": ", os::error_text(errno)),
                  "name a path that exists");
  }
  return describe(real->native(), *status);
}

policy::Source Sources::describe(const std::string& real_path, const struct stat& status) const {
  policy::Source source{
      real_path, protocol::file_id(status), {status.st_uid, status.st_gid}, status.st_mode};
  for (const std::string& point : mount_points_) {
    if (point == real_path || !is_within(point, real_path)) continue;
    // The table also lists mounts that others cover, whose paths may now be anything.
    const auto below = host::real_path(point) == point ? host::status_of(point) : std::nullopt;
    if (below)
      source.submounts[fs::path(point).lexically_relative(real_path)] = protocol::file_id(*below);
  }
  return source;
}

void Sources::refuse_engine_sockets(const policy::Source& source, std::string_view field) const {
  const auto refuse = [&](const std::string& socket) {
    throw Refusal(
        Code::policy_denied,
        cat(field, ": ", quote(source.path), " would expose the engine socket ", quote(socket)),
        "name a path that does not hold it");
  };
  if (S_ISSOCK(source.mode) && is_engine_name(source.path)) refuse(source.path);
  for (const std::string& socket : sockets_) {
    const auto status = host::status_of(socket);
    const bool same = status && status->st_ino == source.id.inode &&
                      protocol::file_id(*status).device == source.id.device;
    if (same || is_within(socket, source.path)) refuse(socket);
  }
}

std::vector<policy::Placed> Sources::system() const {
  std::vector<policy::Placed> placed{{describe(fs::path("/usr"), "image"), "/usr"}};
  // Where these are links into /usr, the image holds the same links.
  for (const char* folder : {"/bin", "/sbin", "/lib", "/lib32", "/lib64"}) {
    std::error_code ignored;
    if (fs::is_directory(fs::symlink_status(folder, ignored))) {
      placed.push_back({describe(fs::path(folder), "image"), folder});
    }
  }
  for (const char* path :
       {"/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/pki/ca-trust",
        "/etc/ca-certificates/extracted", "/var/lib/ca-certificates"}) {
    const auto status = host::status_of(path);
    if (status && (status->st_mode & S_IROTH) != 0)
      placed.push_back({describe(fs::path(path), "image"), path});
  }
  return placed;
}

bool Sources::is_kernel_mount(const std::string& path) const {
  return std::binary_search(mount_points_.begin(), mount_points_.end(), path) &&
         os::is_kernel_file_system(path);
}

}  // namespace cordon::workspace
