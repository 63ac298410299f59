// The tests of a single command in a warm sandbox, by name.
#pragma once

#include <stop_token>

#include "environment/open.hpp"

namespace cordon::verification {

/// As Session::run(). It then writes a verdict's `tests` to `file` as JSON, unless no runner was
/// seen.
Result run_and_name_tests(environment::Sandbox& sandbox, Request request, Io io,
                          sandbox::RunOptions options, int file, const std::stop_token& stop);

}  // namespace cordon::verification
