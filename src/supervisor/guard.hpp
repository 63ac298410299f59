// A thread that answers the calls which the seccomp filter holds for a decision.
#pragma once

#include <seccomp.h>
#include <sys/types.h>

namespace cordon::supervisor {

/// It must answer the call.
using Judge = void (*)(int listener, const seccomp_notif& call);

/// Returns the thread's id, or 0. Call it before the filter is loaded, which the thread must not
/// inherit.
pid_t start_guard(Judge judge);

/// Gives the thread the filter's notifications, for good.
void hand_to_guard(int listener);

}  // namespace cordon::supervisor
