// What a pool is asked to keep, and the plans that follow from it.
#pragma once

#include "background/messages.hpp"
#include "cordon/pool.hpp"
#include "environment/provide.hpp"

namespace cordon::pool {

/// Only the operator's words. A pool starts nothing that a taker asks for.
struct Job {
  Policy policy;         ///< With its mode, and with no relative path.
  Policy verify_policy;  ///< The same, or one with less of a network.
  bool serves_runs = true;
  PoolOptions options;   ///< They fetch nothing.
  bool is_tied = false;  ///< It ends when its caller hangs up.
  std::string id;
};

/// Checks the options, and fetches the packages if they say so. Throws a Refusal.
Job make_job(const Policy& policy, const Policy& verify_policy, const PoolOptions& options,
             const std::stop_token& stop);

/// Whose plan a container has: that of `run` and `open`, of `verify` and `check`, or of `shell`.
enum class Use : std::uint8_t { run, verify, shell };

/// As the project is now. Empty if it gives that use nothing to do.
std::optional<environment::Provided> provide_for(const Job& job, Use use,
                                                 const std::stop_token& stop);

}  // namespace cordon::pool
