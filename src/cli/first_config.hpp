// Writing a first .cordon.yml, and saying what the sandbox lacks for it.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "cordon/policy.hpp"

namespace cordon::init {

struct Initialized {
  std::filesystem::path file;
  std::vector<std::string> kinds;  ///< "CMake", "npm" and so on.
  std::vector<std::string> tools;
  std::vector<std::string> notes;  ///< What the sandbox lacks, and what to do about it.
};

/// Overwrites nothing. Throws a Refusal if there is a config, or no kind of project that it knows.
Initialized initialize(const Policy& operators, const std::stop_token& stop);

}  // namespace cordon::init
