// The files in which a project states the versions of its tools.
#pragma once

#include "project/config.hpp"
#include "project/files.hpp"

namespace cordon::importers {

/// Those of one folder, the one that counts most first. Names and versions are as written, and
/// each source is a path from that folder. Throws document::Invalid.
std::vector<project::Tool> read_version_files(const project::Files& files);

}  // namespace cordon::importers
