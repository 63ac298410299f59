#include "supervisor/attest.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "base/os/beneath.hpp"
#include "base/os/cgroup.hpp"
#include "base/os/fd.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::supervisor {
namespace {

// The container's mounts against those that were planned.

/// As the mount table has it. An image may have a link on the way.
std::string without_links(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  return ::realpath(path.c_str(), real.data()) != nullptr ? real.data() : path;
}

long type_of_mount(const std::string& path) {
  struct statfs found {};
  return ::statfs(path.c_str(), &found) == 0 ? found.f_type : 0;
}

std::vector<os::FolderEntry> entries_if_readable(const std::string& path) {
  return os::list_folder(os::Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
}

/// Under userns-remap Docker mounts the cgroup writable, and relies on who owns its files.
bool is_cgroup_with_closed_limits(const std::string& point) {
  const long type = type_of_mount(point);
  if (type != CGROUP_SUPER_MAGIC && type != CGROUP2_SUPER_MAGIC) return false;
  if (os::is_gvisor()) return true;  // Its cgroups are not the host's.
  const auto entries = entries_if_readable(point);
  return !entries.empty() && all_of(entries, [&](const auto& entry) {
    // These are open to everybody, or handed to the container's user, and raise no limit.
    if (is_one_of(entry.name, {"cgroup.event_control", "cgroup.procs", "cgroup.threads",
                               "cgroup.subtree_control", "memory.oom.group", "memory.reclaim"}))
      return true;
    const std::string path = child_path(point, entry.name);
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && status.st_uid != ::geteuid() &&
           ::access(path.c_str(), W_OK) != 0;
  });
}

/// It may hold the way to another planned mount, and nothing else.
bool is_empty_cover(const std::string& folder, const std::vector<std::string>& planned) {
  const auto entries = entries_if_readable(folder);
  return all_of(entries, [&](const auto& entry) {
    const std::string path = child_path(folder, entry.name);
    return any_of(planned, [&](const std::string& point) { return is_within(point, path); });
  });
}

bool has_checksum(const std::string& path, std::uint64_t sum) {
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return errno == EACCES;
  struct stat status {};
  return ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
         protocol::checksum(os::read_up_to(file.get(), 64U << 20U, path)) == sum;
}

// Asks each mount point itself, because the table also lists mounts that others cover.
std::vector<std::string> writable_mounts(const protocol::Setup& setup) {
  auto points = os::mount_points();
  if (points.empty()) return {"/"};
  for (const std::string& folder : setup.alias_folders) {
    if (type_of_mount(folder) == TMPFS_MAGIC) std::erase(points, without_links(folder));
  }
  // In version 1 it only holds the mount points. In version 2 it holds the limits.
  if (type_of_mount("/sys/fs/cgroup") == TMPFS_MAGIC) std::erase(points, "/sys/fs/cgroup");
  // A planned mount that the engine left out is as writable as the mount around it.
  append(points, setup.identify);
  std::erase_if(points, [](const std::string& point) {
    struct statvfs found {};
    return ::statvfs(point.c_str(), &found) != 0 || (found.f_flag & ST_RDONLY) != 0 ||
           is_cgroup_with_closed_limits(point);
  });
  return points;
}

/// The real path of each of the setup's writable folders that is as planned.
std::map<std::string, std::string> writable_folders(const protocol::Setup& setup) {
  const auto points = os::mount_points();
  std::map<std::string, std::string> found;
  for (const std::string& folder : setup.writable_folders) {
    const std::string real = without_links(folder);
    struct statfs size {};
    // The kernel rounds the size up to a page.
    if (std::binary_search(points.begin(), points.end(), real) &&
        ::statfs(real.c_str(), &size) == 0 && size.f_type == TMPFS_MAGIC && size.f_blocks > 0 &&
        (size.f_blocks - 1) * size.f_bsize < setup.writable_size)
      found[folder] = real;
  }
  return found;
}

/// Planned mounts that are not there, covers that are not empty, and files with other content.
std::vector<std::string> missing_mounts(const protocol::Setup& setup) {
  const auto points = os::mount_points();
  std::vector<std::string> planned = setup.identify;
  append(planned, setup.covers);
  std::vector<std::string> missing;
  // The table also tells of what lies below a closed folder, which a command may be able to open.
  for (const std::string& path : planned) {
    if (!std::binary_search(points.begin(), points.end(), path) &&
        !std::binary_search(points.begin(), points.end(), without_links(path)))
      missing.push_back(path);
  }
  for (const std::string& folder : setup.covers) {
    if (!is_empty_cover(folder, planned)) missing.push_back(folder);
  }
  for (const auto& [path, sum] : setup.replaced) {
    if (!has_checksum(path, sum)) missing.push_back(path);
  }
  return missing;
}

/// A mount is on one spelling of a name, and a shared file system such as a Mac's has many.
std::vector<std::string> uncovered_spellings(const protocol::Setup& setup) {
  std::vector<std::string> planned = setup.identify;
  append(planned, setup.covers);
  std::erase_if(planned, [&](const std::string& path) {
    const std::string folder = folder_of(path) + '/';
    const std::string other = folder + os::in_other_case(base_name(path));
    struct stat cover {};
    struct stat found {};
    if (::lstat(other.c_str(), &found) != 0 || ::lstat(path.c_str(), &cover) != 0) return true;
    const bool is_covered =
        other != path && found.st_dev == cover.st_dev && found.st_ino == cover.st_ino;
    // It may be the very file, bound over itself to be read-only.
    struct statvfs one {};
    struct statvfs two {};
    const bool is_alike = ::statvfs(path.c_str(), &one) == 0 &&
                          ::statvfs(other.c_str(), &two) == 0 && one.f_flag == two.f_flag;
    const bool is_known_to_fold =
        setup.workspace_folds_names && path != setup.workspace && is_within(path, setup.workspace);
    return (is_covered && is_alike) || !(is_known_to_fold || os::ignores_case(folder));
  });
  return planned;
}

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

/// Linux starts a program whose capabilities are marked as effective only if it can have them all.
std::vector<std::string> capable_programs() {
  constexpr std::size_t most = 64;
  const auto points = os::mount_points();
  std::vector<std::string> found;
  const auto visit = [&](const std::string& below, bool is_folder) {
    const std::string path = "/" + below;
    if (std::binary_search(points.begin(), points.end(), path)) return false;
    vfs_ns_cap_data marks{};
    if (!is_folder && found.size() < most &&
        ::lgetxattr(path.c_str(), "security.capability", &marks, sizeof marks) > 0 &&
        (marks.magic_etc & VFS_CAP_FLAGS_EFFECTIVE) != 0)
      found.push_back(path);
    return true;
  };
  os::Beneath("/").walk("", visit, [](const std::string& /*closed*/) {});
  std::sort(found.begin(), found.end());
  return found;
}

/// Root needs no capability for these, so an engine must mount them read-only or leave them out.
std::vector<std::string> open_to_root() {
  std::vector<std::string> open;
  for (const char* path :
       {"/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger", "/proc/irq/default_smp_affinity"}) {
    struct stat status {};
    if (::stat(path, &status) == 0 && S_ISREG(status.st_mode) && ::access(path, W_OK) == 0)
      open.emplace_back(path);
  }
  os::Beneath devices("/dev");
  devices.walk("", [&](const std::string& path, bool /*is_folder*/) {
    const auto status = devices.status(path);
    if (status && S_ISBLK(status->st_mode)) open.push_back("/dev/" + path);
    return true;
  });
  return open;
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
  found.uncovered_spellings = uncovered_spellings(setup);
  read_privileges(found);
  if (setup.asks_about_image) {
    for (char** entry = environ; *entry != nullptr; ++entry) found.variables.emplace_back(*entry);
    std::error_code gone;
    found.workdir = std::filesystem::current_path(gone);
  }
  found.is_gvisor = os::is_gvisor();
  if (setup.has_root) found.open_to_root = open_to_root();
  if (setup.asks_for_capable_programs && !found.is_gvisor)
    found.capable_programs = capable_programs();
  // That kernel has only this sandbox's processes.
  if (setup.has_own_users || found.is_gvisor) hold_pids_with_rlimit(found, setup.pids_limit);
  return found;
}

}  // namespace cordon::supervisor
