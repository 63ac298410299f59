// What the supervisor reported -> an ending. Pure.
#pragma once

#include "cordon/result.hpp"
#include "policy/plan.hpp"

namespace cordon::sandbox {

/// `host_reason` is why the host asked for a stop, if it did.
Ending classify(const protocol::Exit& exit, const Limits& limits,
                const std::optional<Ending>& host_reason);

/// From the kernel's counters and the supervisor's own stops, which no command can forge.
std::optional<Limit> limit_hit(const protocol::Exit& exit);
/// Names the flag that raises it.
std::string limit_warning(Limit limit, const Limits& limits, const protocol::Exec& exec);

/// What else the caller should know: processes that were left, and a kill that was not its own.
std::vector<std::string> exit_warnings(const protocol::Exit& exit, const protocol::Exec& exec);

Reason classify(const protocol::ExecFailed& failure, const protocol::Exec& exec,
                const policy::Plan& plan);

}  // namespace cordon::sandbox
