// What the subcommands that show changes share.
#pragma once

#include "cli/arguments.hpp"
#include "cordon/changes.hpp"

namespace cordon::cli {

/// A line for each of the first `most` files, and one that sums them up.
std::string stat_of(const Diff& diff, std::size_t most = SIZE_MAX);

/// The operands after the ID, relative to that sandbox's workspace. They start from the current
/// folder if that is in the workspace.
std::vector<std::string> read_paths(const Arguments& arguments);

}  // namespace cordon::cli
