#include "policy/enforcement.hpp"

#include <cmath>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "policy/validate.hpp"

namespace cordon::policy {
namespace {

bool may_be_writable(const Plan& plan, const EngineFacts& engine, const std::string& point) {
  const bool in_workspace = is_within(point, plan.setup.workspace);
  // In reverse order, the first bind that holds the point is the innermost.
  for (auto bind = plan.binds.rbegin(); bind != plan.binds.rend(); ++bind) {
    if (is_within(bind->first, inside::workspace) == in_workspace &&
        is_within(point, plan.real(bind->first)))
      return bind->second.writable;
  }
  if (point == plan.setup.workspace || (engine.is_cluster() && point == inside::workspace))
    return plan.mode() == Mode::scratch;
  if (point == plan.setup.packages || (point == "/" && plan.policy.root)) return true;
  // The engine's own, which hold nothing of the host and go with the container.
  return is_within(point, "/proc") || is_within(point, "/dev") ||
         is_one_of(point, {"/tmp", inside::home, "/etc/hostname", "/etc/hosts", "/etc/resolv.conf",
                           "/run/.containerenv"});
}

std::vector<std::string> unplanned_writable(const Plan& plan, const EngineFacts& engine,
                                            const protocol::Attestation& found) {
  std::vector<std::string> points = found.writable_mounts;
  for (const auto& folder : found.writable_folders) std::erase(points, folder.second);
  std::erase_if(points, [&](const auto& point) { return may_be_writable(plan, engine, point); });
  return points;
}

/// A link in the image may have led a folder to where the config could not have named it.
std::optional<std::string> misplaced_folder(const Plan& plan, const protocol::Attestation& found) {
  for (const std::string& folder : plan.setup.writable_folders) {
    const auto real = found.writable_folders.find(folder);
    if (real == found.writable_folders.end())
      return quote(folder) + " is not a folder of its own with a limited size";
    if (!may_be_writable_folder(real->second) || is_within(real->second, plan.setup.workspace))
      return cat("the writable ", quote(folder), " leads to ", quote(real->second));
  }
  return std::nullopt;
}

std::vector<std::string> missing_confinement(const Plan& plan, const HostFacts& host,
                                             const EngineFacts& engine,
                                             const protocol::Attestation& found) {
  std::vector<std::string> missing;
  const auto unless = [&](bool holds, std::string problem) {
    if (!holds) missing.push_back(std::move(problem));
  };
  const bool same_kernel = found.boot_id == host.boot_id;
  if (plan.policy.network == Network::none && !plan.additions.service_of &&
      !plan.setup.confines_sockets) {
    unless(found.interfaces.empty(),
           cat("the network is open (", join(found.interfaces, ", "), ")"));
  }
  if (plan.policy.network != Network::host) {
    unless(!same_kernel || found.net_namespace != host.net_namespace,
           "the host's network is shared");
  }
  if (plan.additions.service_of)
    unless(found.net_namespace == plan.additions.service_of->net_namespace,
           "its network is another one");
  if (const auto problem = misplaced_folder(plan, found)) missing.push_back(*problem);
  unless(!same_kernel || found.ipc_namespace != host.ipc_namespace, "the host's IPC is shared");
  unless(found.pid == 1, "the supervisor is not PID 1");
  std::uint64_t granted = 0;
  for (const Capability& capability : root_capabilities) granted |= 1ULL << capability.number;
  unless(found.capabilities == (plan.policy.root ? granted : 0),
         plan.policy.root ? "its capabilities are other ones" : "capabilities are not dropped");
  for (const std::string& path : found.open_to_root)
    missing.push_back(quote(path) + " is open to root");
  unless(found.no_new_privileges, "new privileges can be gained");
  unless(User{found.uid, found.gid} == plan.user, cat("the user is ", found.uid, ":", found.gid));
  unless(found.filter_error.empty(),
         cat("no seccomp filter can be loaded (", found.filter_error, ")"));
  for (const std::string& point : unplanned_writable(plan, engine, found)) {
    // A pod's spec has been checked, so another mount can only be a volume of its image.
    if (engine.is_cluster() && may_be_writable_folder(point) &&
        !is_within(point, plan.setup.workspace))
      continue;
    missing.push_back(quote(point) + " is writable");
    break;
  }
  if (!found.missing_mounts.empty())
    missing.push_back(quote(found.missing_mounts[0]) + " is not mounted or covered as planned");
  return missing;
}

/// A virtual machine that shares the host's files gives them other numbers but the same change
/// time, which no copy can have. Numbers from another machine's disk can be equal by chance.
bool is_same_file(const protocol::FileId& meant, const protocol::FileId& found, bool same_kernel,
                  bool remote) {
  if (found.inode == 0) return false;
  const bool same_numbers = meant.device == found.device && meant.inode == found.inode;
  if (same_kernel) return same_numbers;
  return (same_numbers && !remote) || meant.changed_ns == found.changed_ns;
}

}  // namespace

void assess(const Plan& plan, const HostFacts& host, const EngineFacts& engine,
            const protocol::Attestation& found, SandboxReport& report) {
  if (plan.additions.service_of && found.is_gvisor && !engine.is_cluster()) {
    throw Refusal(Code::not_enforced, "gVisor gives each container a loopback of its own",
                  "leave out --oci-runtime for a profile with services");
  }
  if (plan.policy.root && found.is_gvisor)
    throw Refusal(Code::not_enforced,
                  "root: under gVisor it could reach into the supervisor, and so forge a result",
                  "leave out --root or --oci-runtime");
  if (plan.setup.confines_sockets && !found.sockets_are_confined) {
    throw Refusal(Code::not_enforced,
                  "the pod's sockets cannot be kept to its loopback, which takes Linux 5.14 and a "
                  "runtime with seccomp notifications",
                  "use another node or runtime class, or accept the cluster's network with "
                  "--network bridge");
  }
  if (!found.uncovered_spellings.empty()) {
    throw Refusal(Code::not_enforced,
                  cat("the file system ignores letter case, so a command could get around what "
                      "protects ",
                      quote(found.uncovered_spellings[0])),
                  "use --mode scratch, which sends a copy");
  }
  if (const auto missing = missing_confinement(plan, host, engine, found); !missing.empty()) {
    throw Refusal(
        Code::not_enforced, cat("the container is not confined as planned: ", join(missing, "; ")),
        "look for a wrapper or an engine setting that changes the flags of 'cordon plan'");
  }
  for (const auto& [target, bind] : plan.binds) {
    const auto seen = found.identities.find(plan.real(target));
    if (bind.id && seen != found.identities.end() &&
        !is_same_file(*bind.id, seen->second, found.boot_id == host.boot_id, engine.remote)) {
      throw invisible(bind);
    }
  }

  const Limits& limits = plan.policy.limits;
  std::vector<std::string> unenforced;
  const auto exceeds = [](const std::optional<std::uint64_t>& real, std::uint64_t planned) {
    return !real || *real > planned;
  };
  if (exceeds(found.memory_limit, limits.memory.count)) unenforced.emplace_back("memory");
  if (exceeds(found.pids_limit, limits.pids)) unenforced.emplace_back("pids");
  if (limits.cpus && exceeds(found.millicpus, std::llround(*limits.cpus * 1000))) {
    unenforced.emplace_back("cpus");
  }
  if (found.uid == 0 && !found.root_is_remapped) unenforced.emplace_back("non-root");
  if (!found.engine_seccomp) unenforced.emplace_back("seccomp");
  if (engine.selinux) unenforced.emplace_back("selinux");
  if (engine.is_cluster() && !unplanned_writable(plan, engine, found).empty())
    unenforced.emplace_back("volumes");
  report.unenforced = unenforced;
  report.enforcement = unenforced.empty() ? Enforcement::full : Enforcement::partial;
  // gVisor's own process has the limits and a filter on the host. A pod's cgroup is above its
  // containers'.
  std::erase_if(unenforced, [&](const std::string& name) {
    return !(found.is_gvisor && is_one_of(name, {"memory", "cpus", "seccomp"})) &&
           !(engine.is_cluster() && name == "pids");
  });
  report.unmeasured = unenforced;
  if (!plan.policy.require_full || report.unenforced.empty()) return;
  throw Refusal(
      Code::not_enforced,
      cat("full enforcement is required, but these were not found in force: ",
          join(report.unenforced, ", ")),
      report.unmeasured.empty()
          ? "run 'cordon doctor', which names a fix for each"
          : "leave out --require-full: a pod and gVisor have limits that cannot be measured");
}

bool is_unmeasured(const std::string& unenforced, const SandboxReport& report) {
  return has_item(report.unmeasured, unenforced);
}

std::string fix_for(const std::string& unenforced, const SandboxReport& report) {
  if (is_unmeasured(unenforced, report)) {
    return unenforced == "pids"
               ? "none: it is the kubelet's podPidsLimit, so see that your nodes set one"
               : "none: it applies to gVisor's own process, on the host";
  }
  if (unenforced == "volumes")
    return "use an image without a VOLUME, which a pod gets writable and without a size";
  if (unenforced == "non-root" && report.root)
    return "use a rootless engine, where root inside is not root outside";
  if (unenforced == "non-root") return "run as an ordinary user, or pass --user";
  if (unenforced == "seccomp") return "switch the engine's default seccomp profile back on";
  if (unenforced == "selinux")
    return "none: a bind mount needs SELinux labelling off for the container";
  return cat("use cgroup v2 with the ", unenforced == "cpus" ? "cpu" : unenforced,
             " controller delegated to this user, or an engine that runs as root");
}

std::string partial_warning(const SandboxReport& report) {
  std::vector<std::string> missing = report.unenforced;
  std::erase_if(missing, [&](const std::string& name) { return is_unmeasured(name, report); });
  std::string text = "enforcement is partial";
  if (!missing.empty()) text += "; not in force: " + join(missing, ", ");
  for (const std::string& name : missing)
    text += cat("; fix for ", name, ": ", fix_for(name, report));
  if (!report.unmeasured.empty())
    text += "; cannot be measured from inside: " + join(report.unmeasured, ", ");
  return text;
}

}  // namespace cordon::policy
