// No network in a pod, which always has an interface. Each new TCP socket is made here and bound to
// the loopback device, which only a capability could undo.
#pragma once

#include <seccomp.h>

namespace cordon::supervisor {

void judge_socket_call(int listener, const seccomp_notif& call);

/// Tries it, under the filter.
bool sockets_are_confined();

}  // namespace cordon::supervisor
