// Decides the calls that a seccomp filter cannot: whether a chmod is of a folder, where a set-id
// bit lends nobody any rights, and what mode openat2 has in its struct.
#pragma once

#include <seccomp.h>

namespace cordon::supervisor {

void judge_setid_call(int listener, const seccomp_notif& call);

}  // namespace cordon::supervisor
