// What leads each command to the packages of its own component. Pure.
#pragma once

#include "environment/provide.hpp"

namespace cordon::environment {

/// Sets the sandbox's variables and PATH from its activations. Where a command may go from one
/// component into another, as a Makefile does, it adds an install command that makes each program
/// take the packages of the component that it is run in, or for.
void activate(Provided& made);

}  // namespace cordon::environment
