// From a policy to a container that is attested and ready for commands.
#pragma once

#include <memory>
#include <stop_token>

#include "backend/container.hpp"
#include "cordon/sandbox.hpp"
#include "policy/plan.hpp"

namespace cordon::sandbox {

struct Launched {
  policy::Plan plan;
  policy::TreeFacts tree;
  std::unique_ptr<backend::Container> container;
};

/// The policy of a sandbox for just `request`. Finds whatever is wrong with that before a launch.
Policy policy_for(const Policy& policy, const Request& request);

/// Throws a Refusal or Interrupted. `report` is filled in as facts become known, so it also
/// describes a launch that failed.
Launched launch(const Policy& policy, const policy::Additions& additions, SandboxReport& report,
                const std::stop_token& stop);

/// What launch() would run.
Preview preview(const Policy& policy, const std::stop_token& stop,
                const policy::Additions& additions = {});

}  // namespace cordon::sandbox
