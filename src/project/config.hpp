// .cordon.yml. It comes from the repository, so no key of it can widen access.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/policy.hpp"

namespace cordon::project {

/// What a profile says about its tests. `none`: it is known to run none.
enum class TestRule { optional, required, none };

struct Profile {
  std::string name;
  std::vector<std::string> programs;  ///< Its `requires`.
  std::vector<std::string> setup;
  std::vector<std::string> commands;  ///< Without the blank ones.
  TestRule tests = TestRule::optional;
  std::vector<std::string> reports;
  std::string environment = "none";
  std::optional<std::chrono::milliseconds> timeout;
  Environment env;
  std::vector<std::string> artifacts;
};

struct Check {
  std::string name;
  std::vector<std::string> command;
  bool allow_spawn = false;
  std::optional<std::chrono::milliseconds> timeout;
};

/// `environment.fetch`. With commands, it takes the place of the built-in recipes. Without, its
/// inputs are added to theirs.
struct FetchSettings {
  std::vector<std::string> inputs;  ///< Globs.
  std::vector<std::string> commands;
  std::optional<std::vector<std::string>> install;
};

struct Config {
  std::optional<std::string> image;
  std::optional<std::vector<std::string>> python_requirements;
  std::vector<Profile> profiles;
  std::vector<Check> checks;
  std::optional<std::string> base;
  FetchSettings fetch;
};

/// Pure. Throws document::Invalid, which names the line and the key path.
Config parse_config(std::string_view file_content);

}  // namespace cordon::project
