// A result that can be read back: its public JSON, plus what that rounds off. Pure.
#pragma once

#include "cordon/result.hpp"
#include "json/field.hpp"

namespace cordon::journal {

json::Value to_record(const Result& result);
/// Throws json::Invalid. Ignores keys that it does not know.
Result from_record(const json::Field& record);

}  // namespace cordon::journal
