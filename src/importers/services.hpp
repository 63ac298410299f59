// The services that a project's compose file or CI workflows start.
#pragma once

#include "project/files.hpp"

namespace cordon::ecosystems {

struct FoundServices {
  std::vector<std::string> names;
  std::vector<std::string> sources;  ///< The files that name them.
  std::string yaml;                  ///< Their `services` for .cordon.yml.
};

/// A file that cannot be read names none.
FoundServices find_services(const project::Files& files);

/// As a value in a YAML block.
std::string yaml_text(const std::string& text);

}  // namespace cordon::ecosystems
