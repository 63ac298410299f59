// The background process that holds a pool.
#pragma once

#include <stop_token>

#include "background/pool/job.hpp"

namespace cordon::pool {

/// The hidden subcommand that starts it, with a socket to its caller as stdin.
inline constexpr const char* server_subcommand = "internal-pool";

void serve(os::Fd caller, const std::stop_token& stop);

/// What a running pool must have in common with `job`, besides its id, to stand for it.
std::string settings_of(const Job& job);

}  // namespace cordon::pool
