// What the subcommands for detached runs and warm sandboxes share.
#pragma once

#include "cli/arguments.hpp"
#include "cordon/background.hpp"

namespace cordon::cli {

/// For a command that nobody waits for, unless the operator sets a timeout.
inline constexpr std::chrono::hours detached_timeout{24};

/// For --in. Refuses the options that would change the sandbox's policy.
Request read_warm_request(const Arguments& arguments);

/// The only operand.
std::string read_id(const Arguments& arguments);

/// Prints the id, and returns the exit status. If nobody can learn the id, it calls `end`.
int announce(const Detached& detached, const Arguments& arguments,
             const std::function<void()>& end);

int cleanup_status(Cleanup cleanup);

}  // namespace cordon::cli
