#include "base/os/proc.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <sched.h>
#include <array>
#include <climits>
#include <csignal>
#include <system_error>

#include "base/os/beneath.hpp"
#include "base/os/cgroup.hpp"
#include "base/text/strings.hpp"

namespace cordon::os {
namespace {

/// mountinfo writes a space, tab, newline or backslash as three octal digits.
std::string unescape(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const auto code = field[0] == '\\' ? to_number<int>(field.substr(1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[0];
    field.remove_prefix(code ? std::min<std::size_t>(4, field.size()) : 1);
  }
  return text;
}

std::vector<int> numbers_in(const std::string& folder) {
  std::vector<int> numbers;
  os::Fd listed(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!listed) throw_errno("cannot list " + folder);
  for (const FolderEntry& entry : list_folder(std::move(listed))) {
    if (const auto number = to_number<int>(entry.name)) numbers.push_back(*number);
  }
  return numbers;
}

bool reads(pid_t pid, const struct stat& wanted) {
  try {
    const std::vector<int> descriptors = numbers_in(cat("/proc/", pid, "/fd"));
    return any_of(descriptors, [&](int fd) {
      const std::string path = cat("/proc/", pid, "/fd/", fd);
      struct stat file {};
      struct stat link {};
      // The mode of the link itself says how the descriptor was opened.
      return ::stat(path.c_str(), &file) == 0 && file.st_dev == wanted.st_dev &&
             file.st_ino == wanted.st_ino && ::lstat(path.c_str(), &link) == 0 &&
             (link.st_mode & S_IRUSR) != 0;
    });
  } catch (const std::system_error&) {
    return false;  // It has gone, or is another user's.
  }
}

}  // namespace

std::vector<std::string> mount_points() {
  const std::string table = read_pseudo_file("/proc/self/mountinfo");
  std::vector<std::string> points;
  for (const auto line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() > 4) points.push_back(unescape(fields[4]));
  }
  std::sort(points.begin(), points.end());
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

std::string mount_options(const std::string& point) {
  const std::string table = read_pseudo_file("/proc/self/mountinfo");
  std::string options;
  for (const auto line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() > 4 && unescape(fields[4]) == point) options = fields.back();
  }
  return options;
}

std::uint64_t namespace_id(std::string_view kind) {
  struct stat found {};
  return ::stat(cat("/proc/self/ns/", kind).c_str(), &found) == 0 ? found.st_ino : 0;
}

std::string boot_id() {
  return std::string(trim(read_pseudo_file("/proc/sys/kernel/random/boot_id")));
}

bool kernel_is_at_least(int major, int minor) {
  utsname system{};
  if (::uname(&system) != 0) return false;
  const auto parts = split(system.release, '.');
  if (parts.size() < 2) return false;
  const auto second = parts[1].substr(0, parts[1].find_first_not_of("0123456789"));
  return std::pair(to_number<int>(parts[0]).value_or(0), to_number<int>(second).value_or(0)) >=
         std::pair(major, minor);
}

std::vector<std::string> inherited_limits() {
  std::vector<std::string> found{
      cat("the niceness ", ::getpriority(PRIO_PROCESS, 0)),
      cat("the cores ", keyed_value(read_pseudo_file("/proc/self/status"), "Cpus_allowed_list:"))};
  const std::string limits = read_pseudo_file("/proc/self/limits");
  for (const auto line : split(limits, '\n')) {
    if (contains_any(line, {"open files", "processes"})) continue;
    auto words = split(line, ' ');
    std::erase(words, "");
    found.push_back(
        cat("the ulimit '", join(std::vector<std::string>(words.begin(), words.end()), " "), "'"));
  }
  return found;
}

mode_t own_umask() {
  const std::string status = read_pseudo_file("/proc/self/status");
  return to_number<mode_t>(keyed_value(status, "Umask:"), 8).value_or(022);
}

std::optional<ProcessStatus> process_status(pid_t pid) {
  const std::string line = read_pseudo_file(cat("/proc/", pid, "/stat"));
  // The program's name, in parentheses, may itself hold spaces and parentheses.
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  if (fields.size() < 20) return std::nullopt;
  return ProcessStatus{.parent = to_number<pid_t>(fields[1]).value_or(0),
                       .zombie = fields[0] == "Z",
                       .stopped = fields[0] == "T",
                       .threads = to_number<std::uint32_t>(fields[17]).value_or(0),
                       .start_time = to_number<std::uint64_t>(fields[19]).value_or(0)};
}

std::string name_of(pid_t pid) {
  return std::string(trim(read_pseudo_file(cat("/proc/", pid, "/comm"))));
}

std::vector<std::string> arguments_of(pid_t pid) {
  const std::string line = read_pseudo_file(cat("/proc/", pid, "/cmdline"));
  const auto words = split(line, '\0');
  return {words.begin(), words.end()};
}

bool has_own_user_and_pids(pid_t pid) {
  struct stat process {};
  struct stat pids {};
  return ::stat(cat("/proc/", pid).c_str(), &process) == 0 && process.st_uid == ::geteuid() &&
         ::stat(cat("/proc/", pid, "/ns/pid").c_str(), &pids) == 0 &&
         pids.st_ino == namespace_id("pid");
}

std::optional<bool> exists_for(pid_t pid, const std::string& path) {
  const std::string whole = cat("/proc/", pid, "/root", path);
  if (::access(whole.c_str(), F_OK) == 0) return true;
  return errno == ENOENT ? std::optional(false) : std::nullopt;
}

// Whatever Linux the host has, gVisor gives this version and date.
bool is_gvisor() {
  static const bool says_so =
      contains(read_pseudo_file("/proc/version"), "#1 SMP Sun Jan 10 15:06:54 PST 2016");
  return says_so;
}

bool is_busy(pid_t pid) {
  try {
    const auto threads = numbers_in(cat("/proc/", pid, "/task"));
    return any_of(threads, [&](int thread) {
      const std::string line = read_pseudo_file(cat("/proc/", pid, "/task/", thread, "/stat"));
      const std::string rest = line.substr(line.rfind(')') + 1);
      return rest.starts_with(" R") || rest.starts_with(" D");
    });
  } catch (const std::system_error&) {
    return true;  // It has just ended, which wakes its parent.
  }
}

std::vector<pid_t> all_processes() {
  return numbers_in("/proc");
}

std::vector<int> open_descriptors() {
  return numbers_in("/proc/self/fd");
}

void resume_readers_of(const std::string& path) {
  struct stat wanted {};
  if (::stat(path.c_str(), &wanted) != 0) return;
  for (const pid_t pid : all_processes()) {
    if (process_status(pid).value_or(ProcessStatus()).stopped && reads(pid, wanted))
      ::kill(pid, SIGCONT);
  }
}

std::string own_executable() {
  // The link itself still works after an upgrade has replaced the file.
  constexpr const char* link = "/proc/self/exe";
  std::array<char, PATH_MAX> real{};
  return ::realpath(link, real.data()) != nullptr ? real.data() : link;
}

std::vector<std::string> socket_paths() {
  const std::string table = read_pseudo_file("/proc/net/unix");
  std::vector<std::string> paths;
  for (const auto line : split(table, '\n')) {
    if (const auto start = line.find(" /"); start != std::string_view::npos)
      paths.emplace_back(line.substr(start + 1));
  }
  return paths;
}

std::vector<std::uint64_t> listeners_at(std::uint16_t port) {
  const std::string table = read_pseudo_file("/proc/net/tcp") + read_pseudo_file("/proc/net/tcp6");
  std::vector<std::uint64_t> inodes;
  for (const auto line : split(table, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() > 9 && words[3] == "0A" &&
        to_number<std::uint16_t>(words[1].substr(words[1].rfind(':') + 1), 16) == port)
      inodes.push_back(to_number<std::uint64_t>(words[9]).value_or(0));
  }
  return inodes;
}

std::optional<bool> holds_socket(pid_t pid, const std::vector<std::uint64_t>& inodes) {
  try {
    const auto descriptors = numbers_in(cat("/proc/", pid, "/fd"));
    return any_of(descriptors, [&](int fd) {
      struct stat file {};
      return ::stat(cat("/proc/", pid, "/fd/", fd).c_str(), &file) == 0 && S_ISSOCK(file.st_mode) &&
             has_item(inodes, file.st_ino);
    });
  } catch (const std::system_error& error) {
    const bool is_alive = !process_status(pid).value_or(ProcessStatus{.zombie = true}).zombie;
    return error.code() == std::errc::permission_denied && is_alive ? std::nullopt
                                                                    : std::optional(false);
  }
}

bool is_kernel_file_system(const std::string& path) {
  struct statfs found {};
  return ::statfs(path.c_str(), &found) == 0 &&
         (found.f_type == PROC_SUPER_MAGIC || found.f_type == SYSFS_MAGIC);
}

std::uint64_t largest_pid() {
  return to_number<std::uint64_t>(trim(read_pseudo_file("/proc/sys/kernel/pid_max")))
      .value_or(32768);
}

std::size_t usable_cores() {
  cpu_set_t allowed;
  const std::size_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? CPU_COUNT(&allowed)
                                : ::sysconf(_SC_NPROCESSORS_ONLN);
  return std::min(cores, (cgroup::millicpus().value_or(cores * 1000) + 999) / 1000);
}

std::uint64_t available_memory() {
  const std::string table = read_pseudo_file("/proc/meminfo");
  const auto free = to_number<std::uint64_t>(keyed_value(table, "MemAvailable:")).value_or(0)
                    << 10U;
  return std::min(free, cgroup::memory_limit().value_or(free));
}

bool has_ipv6() {
  return ::access("/proc/sys/net/ipv6", F_OK) == 0;
}

bool mounts_both_cgroup_versions() {
  return ::access("/sys/fs/cgroup/unified", F_OK) == 0;
}

std::string_view keyed_value(std::string_view text, std::string_view key) {
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(key) && line.find_first_of(" \t") == key.size()) {
      return trim(line.substr(key.size()));
    }
  }
  return {};
}

std::uint64_t most_open_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_max;
}

// Podman lowers its own hard limit to the kernel's pid_max, and cannot then grant more.
std::uint64_t most_processes() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NPROC, &limit);
  return std::min<std::uint64_t>(limit.rlim_max, largest_pid());
}

}  // namespace cordon::os
