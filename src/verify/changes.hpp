// What differs from a base commit.
#pragma once

#include <stop_token>

#include "cordon/verify.hpp"

namespace cordon::verification {

/// By the naming habits of Python, Go, JS/TS, Ruby, the JVM, Rust and C/C++. Pure.
bool is_test_path(std::string_view path);

/// The work tree, untracked files included, against the merge base of `base` and HEAD.
Changes find_changes(const Policy& policy, const std::string& base, const std::stop_token& stop);

/// CORDON_CHANGED_TEST_FILES and CORDON_CHANGED_PRODUCTION_FILES. Pure.
Environment change_variables(const Changes& changes);

}  // namespace cordon::verification
