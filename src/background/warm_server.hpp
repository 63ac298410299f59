#pragma once

#include "background/messages.hpp"
#include "sandbox/session.hpp"

namespace cordon::background {

/// Serves calls until `control` is readable, `stop` fires, or the sandbox is lost or idle. The
/// commands that still run then are cancelled.
void serve_calls(sandbox::Session& session, const Job& job, os::Fd listener, int control,
                 const std::stop_token& stop);

}  // namespace cordon::background
