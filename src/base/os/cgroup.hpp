// The container's own cgroup, version 1 or 2. A limit that is not set or not readable is empty.
#pragma once

#include <cstdint>
#include <optional>

namespace cordon::os::cgroup {

std::optional<std::uint64_t> memory_limit();
std::optional<std::uint64_t> pids_limit();
std::optional<std::uint64_t> millicpus();
std::uint64_t oom_kills();
/// How often the pids limit refused a new process or thread.
std::uint64_t refused_forks();

}  // namespace cordon::os::cgroup
