#include "base/os/cgroup.hpp"

#include "base/os/fd.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::os::cgroup {
namespace {

std::string read(std::string_view name) {
  if (is_gvisor()) return "";  // Its files have no effect, and nothing to do with the host's.
  return std::string(trim(read_pseudo_file(cat("/sys/fs/cgroup/", name))));
}

std::string read_either(std::string_view version2, std::string_view version1) {
  std::string text = read(version2);
  return text.empty() ? read(version1) : text;
}

}  // namespace

std::optional<std::uint64_t> memory_limit() {
  return to_number<std::uint64_t>(read_either("memory.max", "memory/memory.limit_in_bytes"));
}

std::optional<std::uint64_t> pids_limit() {
  return to_number<std::uint64_t>(read_either("pids.max", "pids/pids.max"));
}

std::optional<std::uint64_t> millicpus() {
  std::string text = read("cpu.max");
  if (text.empty()) text = cat(read("cpu/cpu.cfs_quota_us"), " ", read("cpu/cpu.cfs_period_us"));
  const auto words = split(text, ' ');
  if (words.size() != 2) return std::nullopt;
  const auto quota = to_number<std::uint64_t>(words[0]);
  const auto period = to_number<std::uint64_t>(words[1]);
  if (!quota || period.value_or(0) == 0) return std::nullopt;
  return *quota * 1000 / *period;
}

std::uint64_t oom_kills() {
  const std::string events = read_either("memory.events", "memory/memory.oom_control");
  return to_number<std::uint64_t>(keyed_value(events, "oom_kill")).value_or(0);
}

std::uint64_t refused_forks() {
  // Without a limit here, the cgroup is one that the container shares with others.
  if (!pids_limit()) return 0;
  const std::string events = read_either("pids.events", "pids/pids.events");
  return to_number<std::uint64_t>(keyed_value(events, "max")).value_or(0);
}

}  // namespace cordon::os::cgroup
