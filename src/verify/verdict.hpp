#pragma once

#include "cordon/verify.hpp"
#include "document/value.hpp"

namespace cordon::verification {

document::Value to_value(const Verdict& verdict);

std::vector<const TestCase*> first_failures(const Tests& tests, std::size_t most);
std::string full_name(const TestCase& test);

/// For an option that was refused before verify() could be called.
Verdict refused_verdict(const Reason& reason);

}  // namespace cordon::verification
