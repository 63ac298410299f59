#pragma once

#include <array>
#include <variant>

#include "supervisor/process_tree.hpp"
#include "wire/messages.hpp"

namespace cordon::supervisor {

/// The supervisor's ends of a command's pipes, which are non-blocking.
struct Child {
  pid_t pid = 0;
  posix::Fd input;
  posix::Fd out;
  posix::Fd err;
  /// The command's own ends. They are never written, but only they can tell that a pipe is full.
  std::array<posix::Fd, 2> writing_ends;
};

/// Returns once the program has been executed, or could not be.
std::variant<Child, wire::ExecFailed> spawn(const wire::Exec& exec, const std::string& workspace,
                                            Place place);

}  // namespace cordon::supervisor
