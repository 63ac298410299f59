// Requests and results as JSON values, for the features that embed them.
#pragma once

#include "cordon/result.hpp"
#include "document/value.hpp"

namespace cordon::document {

inline constexpr int schema_version = 1;

Value to_value(const Reason& reason);
Value to_value(const SandboxReport& report);
Value to_value(const Result& result);

}  // namespace cordon::document
