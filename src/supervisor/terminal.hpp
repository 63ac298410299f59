// A command's own terminal. The host's never enters the sandbox.
#pragma once

#include "base/os/fd.hpp"
#include "protocol/messages.hpp"

namespace cordon::supervisor {

struct Terminal {
  os::Fd master;
  os::Fd slave;
};

/// Throws std::system_error.
Terminal open_terminal(const protocol::Window& window);
void resize_terminal(int master, const protocol::Window& window);
/// Types Ctrl-D, unless earlier input is still unread.
void type_end_of_input(int master, int slave);

}  // namespace cordon::supervisor
