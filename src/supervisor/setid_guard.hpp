// Decides the calls that a seccomp filter cannot: whether a chmod is of a folder, where a set-id
// bit lends nobody any rights, and what mode openat2 has in its struct.
#pragma once

#include <sys/types.h>

namespace cordon::supervisor {

/// Starts a thread, and returns its id or 0. Call it before the filter is loaded, which the thread
/// must not inherit.
pid_t start_setid_guard();

/// Gives the thread the filter's notifications, for good.
void hand_to_setid_guard(int listener);

}  // namespace cordon::supervisor
