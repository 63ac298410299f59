// Only the executable deals with signals. The library sees a stop token.
#pragma once

#include <stop_token>

namespace cordon::cli {

/// From this call on, SIGINT, SIGTERM and SIGHUP request a stop. Another one, a second or more
/// later, ends the process at once; its containers then end by themselves.
std::stop_token stop_on_signals();

/// 128 + the signal that requested the stop, or `otherwise` if none did.
int interrupted_status(int otherwise);

/// For what must be undone even when a second signal ends the program at once.
void before_forced_exit(void (*undo)());

}  // namespace cordon::cli
