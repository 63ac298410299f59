#pragma once

#include <stop_token>

#include "mcp/tools.hpp"

namespace cordon::mcp {

/// Serves one client until `in` ends, `out` closes or `stop` fires. Leaves no container.
void serve(const ServerOptions& options, int in, int out, const std::stop_token& stop);

}  // namespace cordon::mcp
