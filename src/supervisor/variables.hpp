#pragma once

#include <map>
#include <string>

#include "protocol/messages.hpp"

namespace cordon::supervisor {

/// The command's variables, with those that depend on what the image has.
std::map<std::string, std::string> variables_of(const protocol::Exec& exec);

}  // namespace cordon::supervisor
