#pragma once

#include <array>
#include <variant>

#include "protocol/messages.hpp"
#include "supervisor/process_tree.hpp"

namespace cordon::supervisor {

/// The supervisor's ends of a command's pipes, which are non-blocking.
struct Child {
  pid_t pid = 0;
  os::Fd input;
  os::Fd out;
  os::Fd err;
  /// The command's own ends. They are never written, but only they can tell that a pipe is full.
  std::array<os::Fd, 2> writing_ends;
};

/// Returns once the program has been executed, or could not be.
std::variant<Child, protocol::ExecFailed> spawn(const protocol::Exec& exec,
                                                const std::string& workspace, Place place);

}  // namespace cordon::supervisor
