// The other paths of the workspace, which are symbolic links to it.
#pragma once

#include "protocol/messages.hpp"

namespace cordon::supervisor {

/// Makes those that the image does not bring. Returns the ones that do not lead to the workspace.
std::vector<std::string> make_aliases(const protocol::Setup& setup);

}  // namespace cordon::supervisor
