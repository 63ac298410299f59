#pragma once

#include "base/document/value.hpp"
#include "cordon/check.hpp"

namespace cordon::checking {

document::Value to_value(const CheckReport& report);

/// Removes the diagnostics that do not fit, the least severe first, and keeps the order of the
/// rest.
void keep_most_severe(std::vector<Diagnostic>& diagnostics, std::size_t count, Bytes bytes);

/// For an option that was refused before check() could be called.
CheckReport refused_report(const Reason& reason);

/// "error: config/a.yml:3: the message [tls/weak-cipher]"
std::string one_line(const Diagnostic& diagnostic);

}  // namespace cordon::checking
