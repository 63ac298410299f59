// Containers that are started ahead of their runs. Every call that opens a sandbox takes one by
// itself if its plan is the same, and each container serves one sandbox.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cordon/verify.hpp"

namespace cordon {

struct PoolOptions {
  std::filesystem::path executable{};  ///< `cordon`, of this release. Empty: from PATH.
  /// From 1 to 64. A project whose own image, packages or services give verify() or check() another
  /// plan than run() has gets as many again.
  std::uint32_t size = 2;
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(30);
  /// Only for the verifications of this profile or cell. The mode is then scratch, unless it is
  /// set.
  std::optional<std::string> profile{};
  ConfigSource config{};
  DependencyOptions dependencies{};  ///< With `build`, the packages are fetched once, at the start.
};

struct PoolStatus {
  std::string id;
  std::filesystem::path workspace;
  Mode mode = Mode::read_only;
  std::string engine;
  std::string image;
  std::uint32_t size = 0;  ///< How many it keeps ready, for all its plans together.
  std::uint32_t ready = 0;
  std::uint32_t in_use = 0;
  std::uint64_t taken = 0;
  std::uint64_t missed = 0;  ///< Sandboxes of its workspace that it had no container for.
  std::string last_miss{};   ///< Why.
  bool refills = true;       ///< False after repeated failures, until it is started again.
  std::string problem{};     ///< The last failure, unless a start has worked since.
};

/// Returns once the pool is full. A pool with the same policy and options is kept if it works, and
/// replaced otherwise.
Expected<PoolStatus> start_pool(const Policy& policy, const PoolOptions& options = {},
                                const std::stop_token& stop = {});

/// This user's.
Expected<std::vector<PoolStatus>> list_pools();

/// Removes the containers that wait. Those in use stay with their sandboxes.
Expected<Cleanup> stop_pool(const std::string& id);

}  // namespace cordon
