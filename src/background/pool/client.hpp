// The part of the caller's side that is not public.
#pragma once

#include "cordon/pool.hpp"
#include "sandbox/connection.hpp"

namespace cordon::pool {

/// start_pool(), for a caller whose verifications have less of a network than its runs. Throws a
/// Refusal or Interrupted.
PoolStatus start(const Policy& policy, const Policy& verify_policy, const PoolOptions& options,
                 const std::stop_token& stop);

/// A pool for a project's verifications, which ends with this object or with this process.
class TiedPool {
 public:
  /// Returns once it is full. Throws a Refusal or Interrupted.
  TiedPool(const Policy& policy, const PoolOptions& options, const std::stop_token& stop);
  ~TiedPool();

 private:
  std::string id_;
  std::optional<sandbox::Connection> tie_;
};

}  // namespace cordon::pool
