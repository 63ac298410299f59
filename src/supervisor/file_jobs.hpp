#pragma once

#include "supervisor/files.hpp"

namespace cordon::supervisor {

/// With stdin and stdout. It blocks, so it is for a fork.
void do_file_job(const protocol::FileJob& job, const std::string& workspace,
                 const StoredTree& stored, int watch);

}  // namespace cordon::supervisor
