// All that is macOS's own. No test on Linux reaches this file, so keep it small.
#include "base/os/system.hpp"

#include <libproc.h>
#include <mach-o/dyld.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/sysctl.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <set>
#include <thread>

#include "base/os/file_times.hpp"
#include "base/os/proc.hpp"

namespace cordon::os {

bool rename_atomically(int from_folder, const char* from, int to_folder, const char* to,
                       Rename how) {
  const unsigned flag = how == Rename::swap ? RENAME_SWAP : RENAME_EXCL;
  if (::renameatx_np(from_folder, from, to_folder, to, flag) == 0) return true;
  if (errno == ENOTSUP) errno = EINVAL;
  return false;
}

std::optional<Peer> peer_of(int socket) {
  Peer peer;
  gid_t group = 0;
  socklen_t size = sizeof peer.process;
  ::getsockopt(socket, SOL_LOCAL, LOCAL_PEERPID, &peer.process, &size);
  return ::getpeereid(socket, &peer.user, &group) == 0 ? std::optional(peer) : std::nullopt;
}

std::optional<FileTime> birth_time(const std::string& path, int folder, int flags) {
  struct stat status {};
  if (::fstatat(folder, path.c_str(), &status, flags) != 0) return std::nullopt;
  return file_time(status.st_birthtimespec);
}

std::vector<std::string> mount_points() {
  std::vector<struct statfs> mounts(std::max(::getfsstat(nullptr, 0, MNT_NOWAIT), 0));
  const auto size = static_cast<int>(mounts.size() * sizeof mounts[0]);
  mounts.resize(std::max(::getfsstat(mounts.data(), size, MNT_NOWAIT), 0));
  std::set<std::string> points;
  for (const struct statfs& mount : mounts) points.insert(mount.f_mntonname);
  return {points.begin(), points.end()};
}

std::string boot_id() {
  std::array<char, 64> id{};
  std::size_t size = id.size() - 1;
  ::sysctlbyname("kern.bootsessionuuid", id.data(), &size, nullptr, 0);
  return id.data();
}

std::uint64_t available_memory() {
  std::uint64_t all = 0;
  std::size_t size = sizeof all;
  ::sysctlbyname("hw.memsize", &all, &size, nullptr, 0);
  return all / 2;  // As much as Docker Desktop gives its virtual machine.
}

std::optional<ProcessStatus> process_status(pid_t pid) {
  proc_bsdinfo info{};
  if (::proc_pidinfo(pid, PROC_PIDTBSDINFO, 0, &info, sizeof info) != sizeof info)
    return std::nullopt;
  return ProcessStatus{.parent = static_cast<pid_t>(info.pbi_ppid),
                       .zombie = info.pbi_status == SZOMB,
                       .stopped = info.pbi_status == SSTOP,
                       .start_time = info.pbi_start_tvsec * 1'000'000 + info.pbi_start_tvusec};
}

std::string own_executable() {
  std::array<char, PATH_MAX> path{};
  std::uint32_t size = path.size();
  ::_NSGetExecutablePath(path.data(), &size);
  return std::filesystem::weakly_canonical(path.data());
}

std::vector<int> open_descriptors() {
  std::vector<int> all;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/fd"))
    all.push_back(std::stoi(entry.path().filename()));
  return all;
}

/// Read once, before the program has a thread that could see the other value.
const mode_t umask_at_start = [] {
  const mode_t mask = ::umask(022);
  ::umask(mask);
  return mask;
}();

// clang-format off
mode_t own_umask() { return umask_at_start; }
std::size_t usable_cores() { return std::max(std::thread::hardware_concurrency(), 1U); }

// The engine and its processes are in a virtual machine.
std::uint64_t namespace_id(std::string_view) { return 0; }
std::vector<std::string> inherited_limits() { return {}; }
std::uint64_t most_open_files() { return 65536; }  // Each such machine grants that many.
std::uint64_t most_processes() { return 0; }
std::vector<pid_t> all_processes() { return {}; }
std::string name_of(pid_t) { return {}; }
std::vector<std::string> arguments_of(pid_t) { return {}; }
bool has_own_user_and_pids(pid_t) { return false; }
std::optional<bool> exists_for(pid_t, const std::string&) { return std::nullopt; }
std::vector<std::string> socket_paths() { return {}; }
bool is_kernel_file_system(const std::string&) { return false; }
bool has_ipv6() { return false; }
bool mounts_both_cgroup_versions() { return false; }
void resume_readers_of(const std::string&) {}
// clang-format on

}  // namespace cordon::os
