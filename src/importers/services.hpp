// The services that a project's compose file or CI workflows start.
#pragma once

#include "project/files.hpp"

namespace cordon::importers {

struct FoundServices {
  std::vector<std::string> names;
  std::vector<std::string> sources;  ///< The files that name them.
  std::string yaml;                  ///< Their `services` for .cordon.yml.
};

/// A file that cannot be read names none.
FoundServices find_services(const project::Files& files);

}  // namespace cordon::importers
