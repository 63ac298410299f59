// A first .cordon.yml as text, in the layout that people write. Pure.
#pragma once

#include <string>

#include "project/config.hpp"

namespace cordon::project {

/// What the file has as comments.
struct Remarks {
  std::string no_tests;  ///< Why its commands run no test.
  std::vector<std::string> service_names;
  /// As YAML. Their images may not be here, and the tests may not need them.
  std::string services;
};

/// For a config with one profile, and with only what a draft has.
std::string to_yaml(const Config& config, const Remarks& remarks);

/// As a value in a YAML block.
std::string yaml_text(const std::string& text);

}  // namespace cordon::project
