// The files in which a project states the version of a tool.
#pragma once

#include <string>
#include <vector>

#include "project/files.hpp"

namespace cordon::importers {

struct Tool {
  std::string name;
  std::string version;  ///< Empty if none is stated.
  std::string source;
};

/// Those of one folder.
std::vector<Tool> read_version_files(const project::Files& files);

}  // namespace cordon::importers
