// Plan -> the engine's command line. Pure.
#pragma once

#include <string>
#include <vector>

#include "policy/plan.hpp"

namespace cordon::backend {

/// Marks the state that a runtime keeps of a container, which has no labels.
inline constexpr const char* own_annotation = "cordon.container";

using Argv = std::vector<std::string>;
using policy::EngineFacts;

std::string container_name(const std::string& run_id);

Argv run_argv(const policy::Plan& plan, const EngineFacts& engine);

/// What to execute for run_argv(), so that nothing of the run is left once that has ended.
Argv with_removal(const policy::Plan& plan, const EngineFacts& engine, Argv run);

/// Without the program. Starts the `create` of a container that is made only to become an image.
Argv draft_arguments(const EngineFacts& engine, const std::string& id, const std::string& owner);
/// More, for one in which dpkg runs. The numbers are the caller's hard limits.
Argv installer_arguments(const EngineFacts& engine, const Policy& policy, std::uint64_t open_files,
                         std::uint64_t processes);

/// Starts the mark of a volume on Podman. The run's id and its owner follow.
inline constexpr std::string_view podman_volume_mark = "cordon/";

/// Without the program. Lists what may be Cordon's, for parse_list().
enum class ListOf { containers, volumes };
Argv list_arguments(const EngineFacts& engine, ListOf what);

/// Without the program. Removes the container, running or not, and its volumes.
Argv remove_arguments(const EngineFacts& engine, const std::string& container);

/// Keeps the host's proxies, and so their passwords, out of a container or a build. Docker takes
/// them from its config.json, and only an empty value given with `flag` stops that.
Argv no_proxy_arguments(const EngineFacts& engine, std::string_view flag);

/// One field of a --mount value, which both engines read as CSV.
std::string csv_field(const std::string& text);

}  // namespace cordon::backend
