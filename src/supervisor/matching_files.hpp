// Files that the host asks for: artifacts, reports and a snapshot.
#pragma once

#include "protocol/messages.hpp"

namespace cordon::supervisor {

/// As tree frames, to stdout. It blocks, so it is for a fork.
void write_matching_files(const std::string& workspace, const protocol::Fetch& fetch);

}  // namespace cordon::supervisor
