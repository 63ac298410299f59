// A diff and an apply in JSON.
#pragma once

#include "base/document/value.hpp"
#include "cordon/changes.hpp"

namespace cordon::changes {

document::Value to_value(const Diff& diff);
document::Value to_value(const Applied& applied);

}  // namespace cordon::changes
