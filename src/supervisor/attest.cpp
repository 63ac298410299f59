#include "supervisor/attest.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/os/cgroup.hpp"
#include "base/os/fd.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "supervisor/mounts.hpp"

namespace cordon::supervisor {
namespace {

/// By system calls, since gVisor's /proc leaves some of it out. The ambient set is a part of the
/// permitted one.
void read_privileges(protocol::Attestation& found) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> halves{};
  if (::syscall(SYS_capget, &header, halves.data()) != 0) found.capabilities = ~0ULL;
  for (unsigned bit = 0; bit < 64; ++bit) {
    const auto& half = halves.at(bit / 32);
    const bool is_held =
        (((half.effective | half.permitted | half.inheritable) >> (bit % 32)) & 1U) != 0;
    const int is_bounded = ::prctl(PR_CAPBSET_READ, bit);
    if (is_held || is_bounded > 0 || (is_bounded < 0 && bit == 0))
      found.capabilities |= 1ULL << bit;
  }
  found.no_new_privileges = ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
  found.engine_seccomp = ::prctl(PR_GET_SECCOMP) == 2;
}

bool root_is_remapped() {
  const std::string map = os::read_pseudo_file("/proc/self/uid_map");
  const auto words = split(trim(map), ' ');
  return words.size() >= 3 && !(words[0] == "0" && words[1] == "0" && words[2] == "4294967295");
}

/// Some kernels put idle tunnel devices into every namespace. Nobody here can bring them up.
std::vector<std::string> live_interfaces() {
  const std::string table = os::read_pseudo_file("/proc/net/dev");
  if (table.empty()) return {"(unknown)"};
  std::vector<std::string> live;
  for (const auto line : split(table, '\n')) {
    const auto colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string name(trim(line.substr(0, colon)));
    if (name == "lo") continue;
    const std::string text = os::read_pseudo_file(cat("/sys/class/net/", name, "/flags"));
    const auto flags = to_number<unsigned>(replace_all(trim(text), "0x", ""), 16);
    if (!flags || (*flags & IFF_UP) != 0) live.push_back(name);
  }
  return live;
}

std::map<std::string, protocol::FileId> identify(const std::vector<std::string>& paths) {
  std::map<std::string, protocol::FileId> identities;
  for (const std::string& path : paths) {
    struct stat found {};
    if (::stat(path.c_str(), &found) == 0) {
      identities[path] = protocol::file_id(found);
    } else if (errno != EACCES) {
      identities[path] = {};
    }
  }
  return identities;
}

void hold_pids_with_rlimit(protocol::Attestation& found, std::uint32_t limit) {
  if (found.pids_limit.value_or(~0ULL) <= limit) return;
  // From 5.14 RLIMIT_NPROC counts within a user namespace. Before, it counts the uid's processes on
  // the whole machine, so it would fail commands that are within their limit.
  if (!found.is_gvisor && (!found.root_is_remapped || !os::kernel_is_at_least(5, 14))) return;
  rlimit current{};
  ::getrlimit(RLIMIT_NPROC, &current);
  const rlim_t lowered = std::min<rlim_t>(limit, current.rlim_max);
  const rlimit wanted{lowered, lowered};
  const bool holds_already = current.rlim_max == lowered;
  if (holds_already || ::setrlimit(RLIMIT_NPROC, &wanted) == 0) found.pids_limit = lowered;
}

}  // namespace

protocol::Attestation attest(const protocol::Setup& setup) {
  protocol::Attestation found{.pid = ::getpid(),
                              .uid = ::geteuid(),
                              .gid = ::getegid(),
                              .root_is_remapped = root_is_remapped(),
                              .boot_id = os::boot_id(),
                              .net_namespace = os::namespace_id("net"),
                              .ipc_namespace = os::namespace_id("ipc"),
                              .interfaces = live_interfaces(),
                              .writable_mounts = writable_mounts(setup),
                              .identities = identify(setup.identify),
                              .memory_limit = os::cgroup::memory_limit(),
                              .pids_limit = os::cgroup::pids_limit(),
                              .millicpus = os::cgroup::millicpus(),
                              .missing_mounts = missing_mounts(setup),
                              .writable_folders = writable_folders(setup)};
  read_privileges(found);
  if (setup.asks_about_image) {
    for (char** entry = environ; *entry != nullptr; ++entry) found.variables.emplace_back(*entry);
    std::error_code gone;
    found.workdir = std::filesystem::current_path(gone);
  }
  found.is_gvisor = os::is_gvisor();
  // That kernel has only this sandbox's processes.
  if (setup.has_own_users || found.is_gvisor) hold_pids_with_rlimit(found, setup.pids_limit);
  return found;
}

}  // namespace cordon::supervisor
