#include "policy/validate.hpp"

#include <fnmatch.h>

#include <array>
#include <set>
#include "base/model/variables.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "policy/cluster.hpp"
#include "policy/facts.hpp"

namespace cordon::policy {
namespace {

/// Linux takes no longer argument or variable, and on a usual stack no more in total.
constexpr std::size_t longest_string = (128U << 10U) - 1;
constexpr std::size_t longest_command = 2U << 20U;
constexpr std::size_t most_variable_bytes = 1U << 20U;

void require(bool holds, std::string_view field, std::string_view problem) {
  if (!holds) {
    throw Refusal(Code::invalid_request, cat(field, ": ", problem), cat("correct the ", field));
  }
}

bool has_nul(std::string_view text) {
  return text.find('\0') != std::string_view::npos;
}

std::size_t validate_env(const Environment& env) {
  std::size_t total = 0;
  for (const auto& [name, value] : env) {
    require(is_variable_name(name), "env", cat(quote(name), ": ", variable_name_rule));
    require(!has_nul(value), "env", cat("the value of ", name, " holds a NUL character"));
    const std::size_t size = name.size() + 1 + value.size();
    require(size <= longest_string, "env", cat(quote(name), " is longer than 128K"));
    total += size + sizeof(char*);
  }
  require(total <= most_variable_bytes, "env", "the variables together are longer than 1M");
  return total;
}

void validate_limits(const Limits& limits) {
  require(limits.timeout > 0ms && limits.timeout <= 24h * 365, "timeout",
          "must be longer than zero and at most 365d");
  require(limits.memory >= 6_MiB, "memory", "must be at least 6M");
  require(limits.pids >= 2 && limits.pids <= 4'194'304, "pids", "must be from 2 to 4194304");
  require(!limits.cpus || (*limits.cpus >= 0.01 && *limits.cpus <= 4096), "cpus",
          "must be from 0.01 to 4096");
  require(limits.disk.count > 0, "disk", "must be more than zero");
  require(limits.max_output <= 1_GiB, "max-output", "must be at most 1G");
  require(!limits.kill_after_output || limits.kill_after_output->count > 0, "kill-after-output",
          "must be more than zero");
}

void validate_paths(const Policy& policy) {
  require(!has_nul(policy.workspace.native()), "workspace", "holds a NUL character");
  for (const Mount& mount : policy.mounts) {
    require(!mount.source.empty(), "mount", "the source is empty");
    require(!has_control_character(cat(mount.source, mount.target)), "mount",
            "a path holds a control character");
    require(mount.target.empty() || mount.target.is_absolute(), "mount",
            cat("the target ", quote(mount.target.native()), " is not an absolute path"));
  }
  for (const auto& toolchain : policy.toolchains) {
    require(!toolchain.empty() && !contains(toolchain.native(), ":") &&
                !has_control_character(toolchain.native()),
            "toolchain", cat(quote(toolchain.native()), " cannot be part of PATH"));
  }
  std::vector<std::pair<const char*, std::string>> globs;
  for (const std::string& glob : policy.hide) globs.emplace_back("hide", glob);
  for (const std::string& glob : policy.show) globs.emplace_back("show", glob);
  for (const auto& [field, glob] : globs) {
    const auto parts = split(glob, '/');
    const bool names_something = any_of(parts, [](auto p) { return p != "."; });
    require(names_something && !has_nul(glob) && !has_item(parts, ".."), field,
            cat(quote(glob), " is not a pattern for paths inside the workspace"));
  }
}

void validate_labels(const Policy& policy) {
  for (const auto& [key, value] : policy.labels) {
    require(!key.empty() && !contains_any(key, {"=", " "}) && !has_control_character(key + value) &&
                key.size() + value.size() <= 4096,
            "label", cat(quote(key), " must be a name, with one line of at most 4K as its value"));
    // Engines act on some labels, as `cordon gc` does on its own.
    require(!is_one_of(key, {"cordon.run", "cordon.owner", "PODMAN_SYSTEMD_UNIT"}) &&
                !key.starts_with("io.containers."),
            "label", cat(quote(key), " is reserved"));
  }
}

void validate_hosts(const Policy& policy) {
  for (const auto& [field, patterns] : {std::pair("allow-host", &policy.allow_host),
                                        {"allow-read", &policy.allow_read},
                                        {"build-host", &policy.build_hosts}}) {
    require(patterns->size() <= 1000, field, "there are more than 1000");
    for (const std::string& pattern : *patterns) {
      require(!parse_grants(pattern, Grant::Access::read).empty(), field,
              cat(quote(without_password(pattern)),
                  " is not a host such as example.org, *.example.org:8443 or "
                  "[::1]:80, or 'registries'; it has no scheme and no path"));
    }
  }
  require(policy.publish.empty() || policy.network != Network::host, "publish",
          "with the host's network, each port is the host's already");
  std::set<std::uint16_t> taken;
  require(policy.publish.size() <= 100, "publish", "there are more than 100");
  for (const PublishedPort& one : policy.publish) {
    require(one.port != 0 && one.host_port != 0, "publish", "a port must be from 1 to 65535");
    require(taken.insert(one.host_port).second, "publish",
            cat("the host's port ", one.host_port, " is given twice"));
  }
}

/// A mistaken one may hold the value, so only its host is shown.
void validate_secrets(const Policy& policy) {
  require(policy.secrets.size() <= 100, "secret", "there are more than 100");
  for (const std::string& text : policy.secrets) {
    const auto secret = parse_secret(text);
    const auto at = text.rfind('@');
    require(secret.has_value(), "secret",
            cat(at == std::string::npos ? "one without a host"
                                        : "the one for " + quote(text.substr(at + 1)),
                " is not NAME@HOST[:PORT], as in NPM_TOKEN@npm.example.org; NAME is a variable's "
                "name, and HOST has no scheme, path or wildcard"));
    require(!policy.env.contains(secret->name), "secret",
            cat(secret->name, " is also set by env, which would put its value into the sandbox"));
  }
}

/// An option that the host cannot honour must not be dropped in silence.
void validate_for_host(const Policy& policy) {
  constexpr std::string_view problem = "has no effect outside a container";
  require(policy.hide.empty(), "hide", problem);
  require(policy.mounts.empty(), "mount", problem);
  require(!policy.user, "user", problem);
  require(policy.allow_host.empty(), "allow-host", problem);
  require(policy.allow_read.empty(), "allow-read", problem);
  require(policy.publish.empty(), "publish", problem);
  require(policy.secrets.empty(), "secret", problem);
  if (policy.require_full) {
    throw Refusal(Code::not_enforced,
                  "full enforcement is required, and this mode enforces nothing",
                  "choose a container mode");
  }
}

/// Root could give a file of the host's any owner and any mode.
void validate_for_root(const Policy& policy, Mode mode) {
  if (mode != Mode::scratch)
    throw Refusal(Code::invalid_request,
                  cat("root: it is for a scratch copy, and the mode is ", to_string(mode)),
                  "pass --mode scratch");
  if (any_of(policy.mounts, [](const Mount& mount) { return mount.writable; }))
    throw Refusal(Code::invalid_request, "root: it cannot go with a writable mount",
                  "mount it read-only, and take files out with 'cordon cp'");
  if (policy.user && policy.user != User{})
    throw Refusal(Code::invalid_request, "root: such a sandbox has a user for each command",
                  "leave out --user here, and give it to 'cordon run'");
}

std::string normal_workdir(const std::string& workdir, std::string_view workspace) {
  std::string path = workdir;
  require(!has_nul(path) && path.size() < 4096, "workdir", "is not a path");
  if (is_within(path, workspace)) path = "./" + path.substr(workspace.size());
  path = std::filesystem::path(path).lexically_normal();
  require(!is_within(path, ".."), "workdir", cat(quote(workdir), " is outside the workspace"));
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path == "." ? "" : path;
}

[[noreturn]] void deny(const std::string& message, const std::string& remedy) {
  throw Refusal(Code::policy_denied, message, remedy);
}

}  // namespace

std::string engine_named(std::string_view text) {
  return as_fixed_word(text, {"auto", "podman", "docker", cluster_engine});
}

std::string image_named(std::string_view text) {
  return as_fixed_word(text, {host_image});
}

void validate(const Policy& policy) {
  require(
      !policy.engine.empty() && !has_nul(policy.engine) &&
          (is_one_of(policy.engine, {"auto", "podman", "docker", cluster_engine}) ||
           contains(policy.engine, "/")),
      "engine",
      cat(quote(policy.engine), " is not auto, podman, docker, kubernetes or a path with a '/'"));
  require(!policy.oci_runtime.starts_with('-') && !has_control_character(policy.oci_runtime),
          "oci-runtime", cat(quote(policy.oci_runtime), " is not a runtime's name"));
  for (const std::string& image : {policy.image.value_or(host_image), policy.default_image}) {
    const auto problem = image_name_problem(image);
    require(!problem, "image", problem.value_or(""));
  }
  validate_limits(policy.limits);
  const Kubernetes& cluster = policy.kubernetes;
  require(!has_control_character(cluster.context), "kube-context", "holds a control character");
  require(cluster.namespace_name.size() <= 63 &&
              cluster.namespace_name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") ==
                  std::string::npos,
          "namespace", cat(quote(cluster.namespace_name), " is not a namespace's name"));
  require(cluster.wait >= 0ms && cluster.wait <= 24h * 365, "kube-wait", "must be at most 365d");
  require(policy.max_services <= 100, "max-services", "must be at most 100");
  validate_env(policy.env);
  validate_paths(policy);
  validate_labels(policy);
  validate_hosts(policy);
  validate_secrets(policy);
}

void validate(const Request& request, const Policy& policy) {
  const auto& argv = request.argv;
  require(!argv.empty() && !trim(argv[0]).empty(), "argv", "the command is blank");
  if (argv == shell(argv.back()).argv) {
    require(!trim(argv.back()).empty(), "shell", "the command is blank");
    require(argv.back().size() <= longest_string, "shell", "the command is longer than 128K");
  }
  std::size_t total = validate_env(request.env);
  for (std::size_t i = 0; i < argv.size(); ++i) {
    require(!has_nul(argv[i]), "argv", cat("argument ", i, " holds a NUL character"));
    require(argv[i].size() <= longest_string, "argv", cat("argument ", i, " is longer than 128K"));
    total += argv[i].size() + sizeof(char*);
  }
  require(total <= longest_command, "argv", "the arguments and variables are longer than 2M");
  normal_workdir(request.workdir, inside::workspace);
  require(!has_control_character(request.user) && request.user.size() <= 256, "user",
          "is not a user's name or number");
  if (!request.user.empty() && !policy.root)
    deny("user: a command can have its own only in a sandbox with --root", "leave the user out");
  if (!request.timeout) return;
  require(*request.timeout > 0ms, "timeout", "must be longer than zero");
  if (*request.timeout > policy.limits.timeout) {
    deny(cat("timeout: ", format_duration(*request.timeout), " is longer than the operator allows"),
         cat("ask for at most ", format_duration(policy.limits.timeout)));
  }
}

std::string_view problem_of(const Refusal& refusal) {
  const std::string_view message = refusal.what();
  return message.substr(message.find(": ") + 2);
}

Policy resolve(Policy policy) {
  validate(policy);
  const Mode mode = mode_of(policy);
  if (policy.max_mode && mode > *policy.max_mode) {
    deny(cat("mode: the operator allows nothing wider than ", to_string(*policy.max_mode)),
         cat("use ", to_string(*policy.max_mode)));
  }
  if (policy.root) validate_for_root(policy, mode);
  if (mode == Mode::danger_full_access) validate_for_host(policy);
  policy.mode = mode;
  policy.image = policy.image.value_or(policy.default_image);
  return policy;
}

Policy narrowed_for(Policy policy, const Request& request) {
  validate(policy);
  validate(request, policy);
  const Mode allowed = mode_of(policy);
  if (request.mode.value_or(allowed) > allowed) {
    deny(cat("mode: the request asks for more than the operator's ", to_string(allowed)),
         "leave the mode out of the request");
  }
  policy.mode = request.mode.value_or(allowed);
  return policy;
}

std::optional<std::string> image_name_problem(std::string_view name) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/@";
  const auto components = split(name.substr(0, name.find('@')), '/');
  const auto repository =
      components.empty() ? "" : components.back().substr(0, components.back().find(':'));
  if (repository.empty() || name.size() > 512 ||
      name.find_first_not_of(allowed) != std::string_view::npos ||
      contains("._-:/@", name.substr(0, 1)) || contains(":/@", name.substr(name.size() - 1)) ||
      contains_any(name, {"//", "..", "::", ":/"}) || repository != lowercase(repository)) {
    return cat(quote(name), " is not an image name");
  }
  // Podman reads these from the host's disk, even with --pull=never.
  if (contains(name, ":") &&
      is_one_of(name.substr(0, name.find(':')),
                {"oci", "dir", "oci-archive", "docker-archive", "docker-daemon",
                 "containers-storage", "sif", "tarball", "ostree"})) {
    return cat(quote(name), " names a transport, not an image");
  }
  return std::nullopt;
}

std::optional<User> parse_user(std::string_view text) {
  const auto colon = text.find(':');
  const auto uid = to_number<std::int32_t>(text.substr(0, colon));
  const auto gid = to_number<std::int32_t>(text.substr(colon + 1));
  if (!uid || !gid || *uid < 0 || *gid < 0) return std::nullopt;
  return User{static_cast<std::uint32_t>(*uid), static_cast<std::uint32_t>(*gid)};
}

std::string workdir_in(const Policy& policy, const std::string& workdir) {
  std::string path = normal_workdir(workdir, inside::workspace);
  if (path.starts_with('/')) path = normal_workdir(path, policy.workspace.native());
  require(!path.starts_with('/') || policy.mode != Mode::danger_full_access, "workdir",
          cat(quote(workdir), " is outside the workspace"));
  return path;
}

void require_mountable(const std::string& path) {
  if (has_control_character(path)) {
    throw Refusal(Code::invalid_request,
                  cat("the path ", quote(path),
                      " holds a control character, so it cannot be part of a mount"),
                  "rename it");
  }
}

std::string normal_target(const std::filesystem::path& target) {
  const std::string normal = target.lexically_normal();
  return "/" + join(split(normal, '/'), "/");
}

bool is_reserved_target(const std::string& target) {
  const std::array areas{"/proc", "/sys", "/dev", inside::own, inside::packages, inside::tools};
  // These may hold a mount, but not be covered by one.
  const std::array needed{inside::workspace, inside::home, "/tmp", "/etc/passwd", "/etc/group"};
  return any_of(areas, [&](const char* area) { return is_within(target, area); }) ||
         any_of(needed, [&](const char* path) { return is_within(path, target); });
}

bool may_be_writable_folder(const std::string& target) {
  return !is_reserved_target(target) && !is_within(target, inside::workspace) &&
         !is_within(target, inside::lent_packages);
}

void check_allowed(const Policy& policy, const std::string& image) {
  const auto allows = [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), image.c_str(), 0) == 0;
  };
  if (!policy.allowed_images || any_of(*policy.allowed_images, allows)) return;
  throw Refusal(
      Code::image_refused,
      cat("the repository's image ", quote(image), " is not one that the operator allows"),
      "name an allowed image in .cordon.yml");
}

}  // namespace cordon::policy
