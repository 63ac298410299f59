// How tests and times are put to a person. Pure.
#pragma once

#include "cordon/verify.hpp"

namespace cordon::verification {

std::string full_name(const TestCase& test);

/// As in "0.3 s" or "2 min 5 s".
std::string short_duration(std::chrono::milliseconds duration);

/// As in "node 22.1.0, go 1.25".
std::string versions_of(const std::vector<ToolReport>& tools);

/// As in "2 of 60 tests failed".
std::string tally(const Tests& tests);

/// Those that a person needs to see: not a test that failed only because a part of it did.
std::vector<const TestFailure*> worth_showing(const Tests& tests);

/// "FILE:LINE", or empty.
std::string place_of(const TestFailure& failure);

/// The first lines of a failure's message, without its stack.
std::string gist_of(std::string_view message);

/// Without the part of the output, if the failed tests' own messages say more.
std::string short_detail(const Verdict& verdict);

}  // namespace cordon::verification
