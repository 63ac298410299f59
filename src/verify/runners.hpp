// What test runners print when they find nothing to run. Pure.
#pragma once

#include <optional>
#include <string>

#include "cordon/result.hpp"

namespace cordon::verification {

/// The line in which a runner said that it ran no test. Empty if any runner said that it ran some,
/// and unless the command passed or has the code that this runner documents for no tests.
std::optional<std::string> says_no_test_ran(const Captured& output, const Ending& ending);

}  // namespace cordon::verification
