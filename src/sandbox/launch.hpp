// From a policy to a supervisor that is attested and ready for commands.
#pragma once

#include <memory>
#include <stop_token>

#include "backend/backend.hpp"
#include "gateway/gateway.hpp"
#include "sandbox/lease.hpp"
#include "workspace/manifest.hpp"
#include "workspace/shared_copy.hpp"

namespace cordon::sandbox {

struct Launched {
  std::unique_ptr<Lease> lease;  ///< If the container is from a pool.
  std::unique_ptr<backend::Backend> backend;
  policy::Plan plan;
  policy::TreeFacts tree;
  std::unique_ptr<backend::Channel> channel;
  os::Fd fifo;  ///< The reading end of the pipe that is shared with the supervisor, if one is.
  std::unique_ptr<gateway::Gateway> gateway;
  os::Fd input_fifo;  ///< The writing end of the pipe for stdin and connections, likewise.
  std::unique_ptr<workspace::Manifest> manifest;
  std::shared_ptr<const workspace::SharedCopy> shared_copy;  ///< If one is below its volumes.
  std::uint64_t net_namespace = 0;
  std::uint64_t borrowed_bytes = 0;  ///< As in protocol::Accepted.

  /// Never throws.
  Cleanup remove(backend::Health health);
  /// Ends a supervisor that has no process left, if a pool is there to see its container go.
  bool leave_to_pool();
};

/// A container that is attested, and waits to be taken.
struct Spare {
  Launched launched;
  Shape shape;
  Handover handover;
};

/// The policy of a sandbox for just `request`. Finds whatever is wrong with that before a launch.
Policy policy_for(const Policy& policy, const Request& request);

/// Throws a Refusal or Interrupted, and then leaves nothing behind. `report` is filled in as facts
/// become known, so it also describes a launch that failed. A service has an `owner`.
Launched launch(const Policy& policy, const policy::Additions& additions, SandboxReport& report,
                const std::stop_token& stop, const backend::Backend* owner);

/// As launch(), for a pool.
Spare launch_spare(const Policy& policy, const policy::Additions& additions, SandboxReport& report,
                   const std::stop_token& stop);
/// That of the container that launch() would start.
Shape shape_of(const Policy& policy, const policy::Additions& additions,
               const std::stop_token& stop);

/// What launch() would run.
Preview preview(const Policy& policy, const std::stop_token& stop,
                const policy::Additions& additions = {});

}  // namespace cordon::sandbox
