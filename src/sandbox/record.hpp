// A result that can be read back: its public JSON, plus what that rounds off. Pure.
#pragma once

#include "base/document/field.hpp"
#include "cordon/result.hpp"

namespace cordon::sandbox {

document::Value to_record(const Result& result);
/// Throws document::Invalid. Ignores keys that it does not know.
Result from_record(const document::Field& record);

}  // namespace cordon::sandbox
