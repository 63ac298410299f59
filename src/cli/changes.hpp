// What the subcommands that show changes share.
#pragma once

#include "cli/arguments.hpp"
#include "cordon/changes.hpp"

namespace cordon::cli {

/// A line for each of the first `most` files, and one that sums them up.
std::string stat_of(const Diff& diff, std::size_t most = SIZE_MAX);

}  // namespace cordon::cli
