// Forking a command. No fork is ever dumpable: the kernel closes the channel in it before an exec
// opens it to its user.
#pragma once

#include <array>
#include <functional>

#include "base/os/fd.hpp"
#include "protocol/messages.hpp"
#include "supervisor/oom.hpp"

namespace cordon::supervisor {

/// The supervisor's ends of a command's pipes, which are non-blocking.
struct Child {
  pid_t pid = 0;  ///< Of the command or, if it has one, of its subreaper.
  os::Fd input;
  os::Fd out;
  os::Fd err;
  /// The command's own ends. They are never written, but only they can tell that a pipe is full.
  std::array<os::Fd, 2> writing_ends;
  /// Gives an ExecFailed, or just ends once the program has been executed.
  os::Fd exec_failure;
  /// From a subreaper, as two ints: the command's pid, and later its wait status.
  os::Fd report;
};

/// Runs in the fork in place of a program, and writes to its stdout.
using Builtin = std::function<void()>;

/// Does not wait for the exec, since another command could stop the fork before it. Throws
/// std::system_error.
/// A builtin keeps the descriptor `for_builtin`, unless that is -1.
Child start_child(const protocol::Exec& exec, const std::string& workspace, const OomScore& score,
                  const Builtin& builtin, int for_builtin);

/// A command's own terminal. The host's never enters the sandbox.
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
