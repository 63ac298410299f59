#pragma once

#include <variant>

#include "supervisor/process_tree.hpp"
#include "wire/messages.hpp"

namespace cordon::supervisor {

/// The supervisor's ends of a command's pipes, all non-blocking.
struct Child {
  pid_t pid = 0;
  posix::Fd input;
  posix::Fd out;
  posix::Fd err;
};

/// Returns once the program has been executed, or could not be.
std::variant<Child, wire::ExecFailed> spawn(const wire::Exec& exec, const std::string& workspace,
                                            Place place);

}  // namespace cordon::supervisor
