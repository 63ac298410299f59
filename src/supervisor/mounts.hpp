// The container's mounts against those that were planned.
#pragma once

#include "protocol/messages.hpp"

namespace cordon::supervisor {

std::vector<std::string> writable_mounts(const protocol::Setup& setup);

/// Planned mounts that are not there, covers that are not empty, and files with other content.
std::vector<std::string> missing_mounts(const protocol::Setup& setup);
/// The real path of each of the setup's writable folders that is as planned.
std::map<std::string, std::string> writable_folders(const protocol::Setup& setup);

}  // namespace cordon::supervisor
