// What differs from a base commit.
#pragma once

#include <stop_token>

#include "cordon/verify.hpp"
#include "project/config.hpp"

namespace cordon::verification {

/// By the naming habits of Python, Go, JS/TS, Ruby, the JVM, Rust and C/C++. Pure.
bool is_test_path(std::string_view path);

/// The work tree, untracked files included, against the merge base of `base` and HEAD.
Changes find_changes(const Policy& policy, const std::string& base, const std::stop_token& stop);

/// Whether anything but the config differs from HEAD.
bool has_changes(const Policy& policy, const std::stop_token& stop);

/// How commands learn what changed: each list in a file, and in a variable too if it fits.
struct ChangeLists {
  Environment env;
  std::map<std::string, std::string> files;  ///< By their paths inside.
  std::vector<std::string> too_long;         ///< The variables that are not set.
};
/// Pure.
ChangeLists change_lists(const Changes& changes);

/// A check could pass without a look at the change, if it reads a variable that is not set. Throws
/// project::NotRun if the config or a script names one of those, and not its file.
void refuse_readers_of(const std::vector<std::string>& too_long, const Policy& policy,
                       const project::Config& config);

}  // namespace cordon::verification
