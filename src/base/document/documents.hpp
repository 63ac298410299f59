// Requests and results as JSON values, for the features that embed them.
#pragma once

#include "base/document/field.hpp"
#include "base/document/value.hpp"
#include "cordon/request.hpp"
#include "cordon/result.hpp"

namespace cordon::document {

inline constexpr int schema_version = 1;

/// It passes over other keys. Throws Invalid.
Request read_request(const Field& root);

Value to_value(const Reason& reason);
Value to_value(const SandboxReport& report);
Value to_value(const Result& result);

}  // namespace cordon::document
