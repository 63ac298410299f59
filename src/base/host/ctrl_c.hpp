#pragma once

#include <atomic>

namespace cordon::host {

/// A stop token carries no cause. The executable sets this before it requests a stop for SIGINT, so
/// that the command gets the same signal.
inline std::atomic<bool> ctrl_c_was_pressed = false;

}  // namespace cordon::host
