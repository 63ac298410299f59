// Seccomp filters that add to the engine's own.
#pragma once

#include <string>

#include "protocol/messages.hpp"

namespace cordon::supervisor {

/// The same on every architecture, and newer than some headers.
inline constexpr int fchmodat2_number = 452;

/// Loaded once into the supervisor, and inherited by every command. Returns an error, or nothing.
std::string load_base_filter(const protocol::Setup& setup, bool can_spare_thread);

/// Denies new processes but not threads. Returns an errno value, or 0.
int load_no_spawn_filter();

}  // namespace cordon::supervisor
