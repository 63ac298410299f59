#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "sandbox/session.hpp"

namespace cordon::changes {

/// For a copy that has got the host's newer files: its HEAD gets the host's commits too. Otherwise
/// git would show those files as edits, and tidying them away would undo the host's work. Returns
/// warnings.
std::vector<std::string> follow_hosts_head(sandbox::Session& session, const std::stop_token& stop);

}  // namespace cordon::changes
