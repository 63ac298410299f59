// A first .cordon.yml as text, in the layout that people write. Pure.
#pragma once

#include <string>
#include <vector>

#include "project/config.hpp"

namespace cordon::project {

/// What the file has as comments.
struct Remarks {
  std::string no_tests;          ///< Why its commands run no test.
  std::string env_source;        ///< Of the first profile's variables.
  std::string packages_source;   ///< Of Python's and Node's.
  std::vector<Tool> tools;       ///< CI's versions, which count without being in the file.
  std::vector<LeftOut> gaps;     ///< What CI does before its tests, and the file does not.
  std::vector<Service> offered;  ///< The tests may not need them.
  // A project's own check of its files may have any taste in quotes, indents and widths.
  bool has_prettier = false;
  bool has_yamllint = false;
};

/// For a config with only what a draft has.
std::string to_yaml(const Config& config, const Remarks& remarks);

}  // namespace cordon::project
