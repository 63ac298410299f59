#pragma once

#include "protocol/messages.hpp"
#include "supervisor/files.hpp"

namespace cordon::supervisor {

/// With stdin and stdout. It blocks, so it is for a fork.
void do_file_job(const protocol::FileJob& job, const std::string& workspace,
                 const StoredTree& stored, int watch);

/// Files that the host asks for: artifacts, reports and a snapshot.
/// As tree frames, to stdout. It blocks, so it is for a fork.
void write_matching_files(const std::string& workspace, const protocol::Fetch& fetch);

}  // namespace cordon::supervisor
