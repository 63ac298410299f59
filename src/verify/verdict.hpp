#pragma once

#include "cordon/verify.hpp"
#include "json/value.hpp"

namespace cordon::verification {

json::Value to_value(const Verdict& verdict);

/// For an option that was refused before verify() could be called.
Verdict refused_verdict(const Reason& reason);

}  // namespace cordon::verification
