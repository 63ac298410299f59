// From a policy to a supervisor that is attested and ready for commands.
#pragma once

#include <memory>
#include <stop_token>

#include "backend/backend.hpp"
#include "gateway/gateway.hpp"
#include "workspace/manifest.hpp"

namespace cordon::sandbox {

struct Launched {
  std::unique_ptr<backend::Backend> backend;
  policy::Plan plan;
  policy::TreeFacts tree;
  std::unique_ptr<backend::Channel> channel;
  os::Fd fifo;  ///< The reading end of the pipe that is shared with the supervisor, if one is.
  std::unique_ptr<gateway::Gateway> gateway;
  os::Fd download_fifo;  ///< The writing end of the gateway's pipe, likewise.
  std::unique_ptr<workspace::Manifest> manifest;
  std::uint64_t net_namespace = 0;

  /// Never throws.
  Cleanup remove(backend::Health health) const;
};

/// The policy of a sandbox for just `request`. Finds whatever is wrong with that before a launch.
Policy policy_for(const Policy& policy, const Request& request);

/// Throws a Refusal or Interrupted, and then leaves nothing behind. `report` is filled in as facts
/// become known, so it also describes a launch that failed. A service has an `owner`.
Launched launch(const Policy& policy, const policy::Additions& additions, SandboxReport& report,
                const std::stop_token& stop, const backend::Backend* owner);

/// What launch() would run.
Preview preview(const Policy& policy, const std::stop_token& stop,
                const policy::Additions& additions = {});

}  // namespace cordon::sandbox
