// What the supervisor reported -> an ending. Pure.
#pragma once

#include "cordon/result.hpp"
#include "policy/plan.hpp"

namespace cordon::sandbox {

/// `host_reason` is why the host asked for a stop, if it did.
Ending classify(const wire::Exit& exit, const Limits& limits,
                const std::optional<Ending>& host_reason);

Reason classify(const wire::ExecFailed& failure, const wire::Exec& exec, const policy::Plan& plan);

}  // namespace cordon::sandbox
