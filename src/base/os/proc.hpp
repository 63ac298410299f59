// What the system says about mounts, namespaces and processes. macOS gives only what the host's
// side needs, and has no container's process to ask about.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::os {

/// Every mount point that this process sees, sorted, each once.
std::vector<std::string> mount_points();
/// Those of the file system that is mounted last at that point. Empty if none is.
std::string mount_options(const std::string& point);

/// Identifies this process's namespace of a kind such as "net". 0 if unknown.
std::uint64_t namespace_id(std::string_view kind);

/// Changes each time the kernel starts.
std::string boot_id();

bool kernel_is_at_least(int major, int minor);
bool is_gvisor();

/// Without setting it, which other threads would see.
mode_t own_umask();
/// In words: the niceness, cores and limits that a child gets. Not those of open files and of
/// processes, which a sandbox sets itself.
std::vector<std::string> inherited_limits();

struct ProcessStatus {
  pid_t parent = 0;
  bool zombie = false;
  bool stopped = false;
  std::uint32_t threads = 0;
  std::uint64_t start_time = 0;  ///< Tells a process from a later one with the same pid.
};
std::optional<ProcessStatus> process_status(pid_t pid);

/// Both are the process's own words, and empty once it has ended.
std::string name_of(pid_t pid);
std::vector<std::string> arguments_of(pid_t pid);
/// Whether it has this process's user and pid namespace.
bool has_own_user_and_pids(pid_t pid);
/// Whether that process has this absolute path among its mounts. Empty if that cannot be looked up.
std::optional<bool> exists_for(pid_t pid, const std::string& path);

/// Whether one of its threads runs, could run, or waits for a disk.
bool is_busy(pid_t pid);

std::vector<pid_t> all_processes();
/// Of this process. One of them may be the listing's own, which is closed again.
std::vector<int> open_descriptors();

/// Sends CONT to each stopped process that has this file open for reading.
void resume_readers_of(const std::string& path);

std::string own_executable();
/// The paths of the machine's Unix sockets.
std::vector<std::string> socket_paths();
/// The inodes of the TCP sockets of this network namespace that listen there.
std::vector<std::uint64_t> listeners_at(std::uint16_t port);
/// Whether it has one of these sockets open. Empty if its descriptors are closed to this process.
std::optional<bool> holds_socket(pid_t pid, const std::vector<std::uint64_t>& inodes);
/// Whether it is on a file system of the kernel's own, such as /proc.
bool is_kernel_file_system(const std::string& path);
std::uint64_t largest_pid();
/// These two count the limits of this process's container too.
std::size_t usable_cores();
std::uint64_t available_memory();
bool has_ipv6();
bool mounts_both_cgroup_versions();

/// The word after `key` in text made of lines such as "oom_kill 3".
std::string_view keyed_value(std::string_view text, std::string_view key);

/// The hard limits that a container of this process can be given. 0 where only the engine knows.
std::uint64_t most_open_files();
std::uint64_t most_processes();

}  // namespace cordon::os
