#pragma once

#include "base/document/value.hpp"
#include "cordon/policy.hpp"

namespace cordon::mcp {

/// The tools with their schemas, described for a model under this policy. Pure.
document::Value tool_catalogue(const Policy& policy, bool allow_apply);

}  // namespace cordon::mcp
