#include "backend/engine/argv.hpp"

#include "base/model/names.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "policy/aliases.hpp"

namespace cordon::backend {
namespace {

using policy::Plan;
namespace inside = policy::inside;

bool is_podman(const EngineFacts& engine) {
  return engine.kind == EngineFacts::Kind::podman;
}

bool is_podman_with_gvisor(const Plan& plan, const EngineFacts& engine) {
  return is_podman(engine) && contains(base_name(engine.runtime_for(plan.policy)), "runsc");
}

void attach_channel(Argv& argv, const Plan& plan, const EngineFacts& engine) {
  append(argv, {"--rm", "--interactive", "--name=" + container_name(plan.id), "--sig-proxy=false"});
  // A log would keep the frames on disk, secrets included, and slows output up to six times.
  argv.emplace_back("--log-driver=none");
  // Podman detaches on 0x10 0x11 even without a terminal.
  if (is_podman(engine)) argv.emplace_back("--detach-keys=");
  // The supervisor ignores TERM, so `stop` and `rm -f` have nothing to wait for.
  argv.emplace_back("--stop-timeout=0");
  for (const auto& [key, value] : plan.labels) argv.push_back(cat("--label=", key, "=", value));
}

void drop_privileges(Argv& argv, const Plan& plan, const EngineFacts& engine) {
  append(argv,
         {"--cap-drop=all", "--security-opt=no-new-privileges", "--user=" + to_string(plan.user)});
  if (plan.policy.root) {
    for (const auto& capability : policy::root_capabilities)
      argv.push_back(cat("--cap-add=", capability.name));
  }
  if (plan.keep_id && plan.additions.service_of) {
    argv.push_back("--userns=container:" + container_name(plan.additions.service_of->owner_id));
  } else if (plan.keep_id && plan.user.uid != 0) {
    // Root is the caller already, and Podman 4.3 cannot start with keep-id:uid=0.
    argv.push_back(plan.user == plan.caller
                       ? "--userns=keep-id"
                       : cat("--userns=keep-id:uid=", plan.user.uid, ",gid=", plan.user.gid));
  }
  if (plan.host_user_ids) argv.emplace_back("--userns=host");
  // The alternative, relabelling, would change the host's tree.
  if (engine.selinux) argv.emplace_back("--security-opt=label=disable");
}

void separate_namespaces(Argv& argv, const Plan& plan, const EngineFacts& engine) {
  // Rootless Podman calls its default network by another name in each version.
  const bool podman_default = plan.keep_id && plan.policy.network == Network::bridge;
  argv.push_back(
      plan.additions.service_of
          ? "--network=container:" + container_name(plan.additions.service_of->owner_id)
          : cat("--network=", podman_default ? "private" : to_string(plan.policy.network)));
  append(argv, {"--ipc=private", "--cgroupns=private"});
  // On Docker, the name and the hosts file come with the network.
  if (is_podman(engine) || !plan.additions.service_of) argv.emplace_back("--hostname=localhost");
  // containers.conf can change these defaults. Docker has no other, and rejects the flags.
  if (is_podman(engine)) append(argv, {"--pid=private", "--uts=private"});
  // For services, and for the supervisor's name server. Neither has a capability.
  if (!plan.additions.service_of && (plan.has_name_server() || !plan.additions.services.empty()))
    argv.emplace_back("--sysctl=net.ipv4.ip_unprivileged_port_start=0");
  if (is_podman(engine) || plan.additions.service_of) return;
  if (plan.has_name_server()) append(argv, {cat("--dns=", inside::name_server), "--dns-search=."});
  // Docker before 26 switches IPv6 off, even for the ::1 that its /etc/hosts names.
  if (engine.has_ipv6 && plan.policy.network != Network::host)
    argv.emplace_back("--sysctl=net.ipv6.conf.lo.disable_ipv6=0");
  for (const policy::ServiceShape& service : plan.additions.services)
    argv.push_back(cat("--add-host=", service.name, ":127.0.0.1"));
}

/// Podman's defaults can exceed the caller's hard limits, and a start then fails.
Argv ulimit_arguments(std::uint64_t open_files, std::uint64_t processes) {
  const auto limit = [](const char* name, std::uint64_t hard) {
    const std::uint64_t value = std::min<std::uint64_t>(hard, 1U << 20U);
    return cat("--ulimit=", name, "=", value, ":", value);
  };
  Argv limits;
  if (open_files != 0) limits.push_back(limit("nofile", open_files));
  if (processes != 0) limits.push_back(limit("nproc", processes));
  limits.push_back(limit("core", 0));
  return limits;
}

void limit_resources(Argv& argv, const Plan& plan) {
  const Limits& limits = plan.policy.limits;
  // Swap would let the command exceed its memory limit.
  append(argv, {cat("--memory=", limits.memory.count), cat("--memory-swap=", limits.memory.count),
                cat("--pids-limit=", limits.pids)});
  if (limits.cpus) argv.push_back("--cpus=" + format_decimal(*limits.cpus, 3));
  // nproc counts the uid's processes on the whole machine, so it cannot stand in for the pids
  // limit.
  append(argv, ulimit_arguments(plan.max_open_files, plan.max_processes));
}

void refuse_extras(Argv& argv, const EngineFacts& engine) {
  append(argv, {"--pull=never", "--no-healthcheck", "--init=false"});
  if (!is_podman(engine)) return;
  append(argv, {"--image-volume=ignore", "--systemd=false", "--sdnotify=ignore", "--no-hosts",
                "--read-only-tmpfs=false"});
  if (engine.through_service) return;
  // mounts.conf names files of the host's for every container.
  append(argv, {"--http-proxy=false", "--env-host=false", "--default-mounts-file=/dev/null"});
}

/// Docker 29 refuses a value that ends in a blank.
std::string path_field(const char* key, const std::string& path, const EngineFacts& engine) {
  return csv_field(cat(key, "=", path, !is_podman(engine) && path.ends_with(' ') ? "/" : ""));
}

/// A tmpfs takes the mode of the image's folder below it, so the user is made its owner.
void add_tmpfs(Argv& argv, const Plan& plan, const EngineFacts& engine, const std::string& target,
               std::uint64_t size, const char* mode) {
  argv.push_back(is_podman(engine)
                     ? cat("--mount=type=tmpfs,notmpcopyup,U,tmpfs-mode=", mode,
                           ",tmpfs-size=", size, ",", path_field("target", target, engine))
                     : cat("--tmpfs=", target, ":rw,exec,nosuid,nodev,mode=", mode, ",size=", size,
                           ",uid=", plan.user.uid, ",gid=", plan.user.gid));
}

std::string volume_labels(const Plan& plan) {
  return cat(",volume-label=cordon.run=", plan.id,
             ",volume-label=cordon.owner=", plan.labels.at("cordon.owner"));
}

/// Anonymous, so that --rm removes it. It stays if somebody else removes the container, or if the
/// client dies before the container exists, so it is marked to be found again. Podman cannot label
/// such a volume, but it keeps the value of the option "copy" and gives it no meaning. gVisor
/// refuses that option.
void add_volume(Argv& argv, const Plan& plan, const EngineFacts& engine,
                const std::string& target) {
  const std::string& owner = plan.labels.at("cordon.owner");
  argv.push_back(cat("--mount=type=volume,", path_field("target", target, engine),
                     is_podman_with_gvisor(plan, engine) ? ""
                     : is_podman(engine)
                         ? cat(",volume-opt=copy=", podman_volume_mark, plan.id, "/", owner)
                         : volume_labels(plan)));
}

void add_overlay(Argv& argv, const Plan& plan, const EngineFacts& engine,
                 const std::string& target) {
  namespace shared = policy::shared;
  const char* name = target == inside::packages ? shared::packages : shared::workspace;
  const std::string lower = cat(plan.shared_copy, '/', name, ',',
                                plan.keep_id ? shared::rootless_options : shared::options);
  // Podman takes no options for an overlay, but gives the kernel the source as it is written. The
  // shared copy has a link of that whole name, so the source also exists.
  if (is_podman(engine)) return argv.push_back(cat("--volume=", lower, ':', target, ":O"));
  const std::string writes =
      cat(engine.volumes_folder, '/', container_name(plan.id), "/_data/", name);
  argv.push_back(cat("--mount=type=volume,volume-nocopy,", path_field("target", target, engine),
                     volume_labels(plan), ",volume-opt=type=overlay,volume-opt=device=overlay,",
                     csv_field(cat("volume-opt=o=lowerdir=", lower, ",upperdir=", writes,
                                   ",workdir=", writes, "-work"))));
}

/// The overlays' options must name its folder, so it needs a name. The prepared image fills it.
bool has_named_volume(const Plan& plan, const EngineFacts& engine) {
  return plan.setup.has_overlays && !is_podman(engine);
}

void mount_files(Argv& argv, const Plan& plan, const EngineFacts& engine) {
  argv.emplace_back(plan.policy.root ? "--read-only=false" : "--read-only");
  // Files in a tmpfs count against the memory limit.
  add_tmpfs(argv, plan, engine, "/tmp", plan.policy.limits.memory.count / 2, "1777");
  add_tmpfs(argv, plan, engine, inside::home, plan.policy.limits.memory.count / 4,
            plan.policy.root ? "0755" : "0700");
  // The engine's own has 64M, and from Podman 4.7 it is read-only like the root.
  add_tmpfs(argv, plan, engine, "/dev/shm", plan.policy.limits.memory.count / 2, "1777");
  for (const std::string& folder : plan.setup.alias_folders)
    add_tmpfs(argv, plan, engine, folder, 65536, "0755");
  for (const std::string& folder : plan.setup.writable_folders)
    add_tmpfs(argv, plan, engine, folder, plan.setup.writable_size, "0755");
  if (has_named_volume(plan, engine))
    argv.push_back(cat("--mount=type=volume,readonly,source=", container_name(plan.id),
                       ",target=", inside::writes, volume_labels(plan)));
  for (const std::string& volume : plan.setup.volumes())
    (plan.setup.has_overlays ? add_overlay : add_volume)(argv, plan, engine, volume);
  const auto service = plan.additions.service_of.value_or(policy::ServiceOf());
  for (const auto& volume : service.volumes) {
    argv.push_back(cat("--mount=type=volume,ro,", is_podman(engine) ? "" : "volume-nocopy,",
                       "source=", volume.name, ",",
                       path_field("target", plan.real(volume.target), engine)));
  }
  // "readonly" is bare and first: Podman 4.6 ignores "readonly=1", and no path can then undo it.
  for (const auto& [target, bind] : plan.binds) {
    argv.push_back(cat("--mount=type=bind,", bind.writable ? "" : "readonly,",
                       path_field("source", policy::spelled_source(plan, bind.source), engine), ",",
                       path_field("target", policy::spelled_target(plan, target), engine)));
  }
  // Without a mode, crun opens the folder to copy that, and fails on one that is closed to it.
  for (const std::string& folder : plan.covered) {
    argv.push_back(cat("--mount=type=tmpfs,ro,",
                       is_podman(engine) ? "notmpcopyup,tmpfs-mode=0555," : "",
                       path_field("target", policy::spelled_target(plan, folder), engine)));
  }
}

}  // namespace

std::string container_name(const std::string& run_id) {
  return "cordon-" + run_id;
}

Argv no_proxy_arguments(const EngineFacts& engine, std::string_view flag) {
  if (is_podman(engine)) return engine.through_service ? Argv() : Argv{"--http-proxy=false"};
  Argv arguments;
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"}) {
    append(arguments, {cat(flag, "=", name, "="), cat(flag, "=", lowercase(name), "=")});
  }
  return arguments;
}

std::string csv_field(const std::string& text) {
  if (text.find_first_of(",\" ") == std::string::npos) return text;
  return cat('"', replace_all(text, "\"", "\"\""), '"');
}

Argv run_argv(const Plan& plan, const EngineFacts& engine) {
  Argv argv{engine.program, "run"};
  if (!plan.policy.oci_runtime.empty() || !engine.preferred_runtime.empty())
    argv.push_back("--runtime=" + engine.runtime_for(plan.policy));
  if (is_podman(engine)) argv.push_back(cat("--annotation=", own_annotation, "=true"));
  // gVisor of 2024 takes the empty network namespace of a newer Linux for the host's, and gives up.
  if (is_podman_with_gvisor(plan, engine) && !engine.through_service &&
      plan.policy.network == Network::none)
    argv.emplace_back("--runtime-flag=network=none");
  attach_channel(argv, plan, engine);
  drop_privileges(argv, plan, engine);
  separate_namespaces(argv, plan, engine);
  limit_resources(argv, plan);
  refuse_extras(argv, engine);
  mount_files(argv, plan, engine);
  append(argv,
         {"--workdir=/", cat("--entrypoint=", inside::supervisor), plan.run_image, "container"});
  return argv;
}

Argv with_removal(const Plan& plan, const EngineFacts& engine, Argv run) {
  // --rm leaves a volume that has a name. Like the client, the shell outlives a Cordon that is
  // killed.
  if (has_named_volume(plan, engine))
    run.insert(run.begin(), {"/bin/sh", "-c", R"("$@" && exec "$1" volume rm "$0" > /dev/null)",
                             container_name(plan.id)});
  return run;
}

Argv draft_arguments(const EngineFacts& engine, const std::string& id, const std::string& owner) {
  Argv argv{"create",
            "--name=" + container_name(id),
            "--pull=never",
            "--network=none",
            "--user=0:0",
            "--workdir=/",
            "--label=cordon.run=" + id,
            "--label=cordon.owner=" + owner};
  if (is_podman(engine)) append(argv, {"--image-volume=ignore", "--no-hosts"});
  if (is_podman(engine) && !engine.through_service)
    append(argv, {"--env-host=false", "--default-mounts-file=/dev/null"});
  append(argv, no_proxy_arguments(engine, "--env"));
  return argv;
}

Argv installer_arguments(const EngineFacts& engine, const Policy& policy, std::uint64_t open_files,
                         std::uint64_t processes) {
  Argv argv{"--cap-drop=all",
            "--security-opt=no-new-privileges",
            "--ipc=private",
            "--no-healthcheck",
            "--log-driver=none",
            "--stop-timeout=0",
            cat("--memory=", policy.limits.memory.count),
            cat("--memory-swap=", policy.limits.memory.count),
            cat("--pids-limit=", policy.limits.pids)};
  for (const char* name : {"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID"})
    argv.push_back(cat("--cap-add=", name));
  if (is_podman(engine)) append(argv, {"--pid=private", "--uts=private", "--systemd=false"});
  if (!engine.preferred_runtime.empty()) argv.push_back("--runtime=" + engine.preferred_runtime);
  append(argv, ulimit_arguments(open_files, processes));
  return argv;
}

Argv list_arguments(const EngineFacts& engine, ListOf what) {
  if (what == ListOf::containers) {
    return {
        "ps", "--all", "--filter=label=cordon.run",
        is_podman(engine)
            ? R"(--format={{.Names}} {{index .Labels "cordon.run"}} {{index .Labels "cordon.owner"}})"
            : R"(--format={{.Names}} {{.Label "cordon.run"}} {{.Label "cordon.owner"}})"};
  }
  if (is_podman(engine))
    return {"volume", "ls", "--filter=opt=copy", R"(--format={{.Name}} {{index .Options "copy"}})"};
  return {"volume", "ls", "--filter=label=cordon.run",
          R"(--format={{.Name}} {{.Label "cordon.run"}} {{.Label "cordon.owner"}})"};
}

Argv remove_arguments(const EngineFacts& engine, const std::string& container) {
  Argv arguments{"rm", "--force", "--volumes"};
  // Podman keeps a container for as long as a service of it is there.
  if (is_podman(engine)) append(arguments, {"--time=0", "--depend"});
  arguments.push_back(container);
  return arguments;
}

}  // namespace cordon::backend
