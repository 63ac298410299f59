// A thread that answers the calls which the seccomp filter holds for a decision.
#pragma once

#include <seccomp.h>
#include <sys/types.h>

namespace cordon::supervisor {

/// Returns the thread's id, or 0. Call it before the filter is loaded, which the thread must not
/// inherit.
pid_t start_guard();

/// Gives the thread the filter's notifications, for good.
void hand_to_guard(int listener, bool calls_wait);

/// It gets the held calls, and may read their arguments in a command's memory. No signal makes a
/// command repeat one that is being carried out.
bool guard_can_help_commands();

/// Decides the calls that a seccomp filter cannot: whether a chmod is of a folder, where a set-id
/// bit lends nobody any rights, and what mode openat2 has in its struct. It also renames the
/// folders that an overlay would not.
void judge_file_call(int listener, const seccomp_notif& call);

/// No network in a pod, which always has an interface. Each new TCP socket is made here and bound
/// to the loopback device, which only a capability could undo.
void judge_socket_call(int listener, const seccomp_notif& call);

/// Tries it, under the filter.
bool sockets_are_confined();

}  // namespace cordon::supervisor
