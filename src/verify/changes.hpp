// What differs from a base commit.
#pragma once

#include <stop_token>

#include "changes/store.hpp"
#include "cordon/verify.hpp"
#include "project/config.hpp"
#include "project/files.hpp"

namespace cordon::verification {

/// By the naming habits of Python, Go, JS/TS, Ruby, the JVM, Rust, C/C++, .NET, PHP and the shell.
/// Pure.
bool is_test_path(std::string_view path);

/// The work tree, untracked files included, against the merge base of `base` and HEAD.
Changes find_changes(const Policy& policy, const std::string& base, const std::stop_token& stop);

/// Whether anything but the config differs from HEAD.
bool has_changes(const Policy& policy, const std::stop_token& stop);

/// All of them, sorted.
std::vector<std::string> paths_of(const Changes& changes);

/// Adds those of a patch or a sandbox, which come on top. Pure.
void add_changes(Changes& to, const std::vector<changes::Change>& more);

/// The changed files that decide how tests run: settings, and the scripts that the commands call.
/// `before` gives a file's earlier text.
std::vector<std::string> runner_files(const Changes& changes,
                                      const std::vector<project::Command>& commands,
                                      const std::function<std::string(const std::string&)>& before,
                                      const project::Files& after);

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
