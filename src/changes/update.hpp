// Taking into a copy what has changed on the host since it was sent.
#pragma once

#include "changes/tracker.hpp"
#include "cordon/changes.hpp"

namespace cordon::changes {

/// As update_copy(), for the sandbox's owner. No command should run meanwhile.
Applied update(sandbox::Session& session, Tracker& tracker, const Store& store,
               const std::stop_token& stop);

}  // namespace cordon::changes
