// The background process. It owns one sandbox, and ends with it.
#pragma once

#include <stop_token>

#include "base/os/fd.hpp"

namespace cordon::background {

/// The hidden subcommand that starts it, with a socket to its caller as stdin.
inline constexpr const char* owner_subcommand = "internal-owner";

void own(os::Fd caller, const std::stop_token& stop);

}  // namespace cordon::background
