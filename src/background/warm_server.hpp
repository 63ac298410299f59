#pragma once

#include "sandbox/session.hpp"

namespace cordon::background {

/// Serves calls until `control` is readable, `stop` fires, or the sandbox is lost or idle.
void serve_calls(sandbox::Session& session, os::Fd listener, int control,
                 std::chrono::milliseconds idle_timeout, const std::stop_token& stop);

}  // namespace cordon::background
