// .cordon.yml. It comes from the repository, so no key of it can widen access.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cordon/policy.hpp"

namespace cordon::project {

/// What a profile says about its tests. `none`: it is known to run none.
enum class TestRule { optional, required, none };

struct Service {
  std::string name;
  std::optional<std::string> image;
  std::optional<std::vector<std::string>> entrypoint;
  std::string script;                  ///< Its `command`, if that is text.
  std::vector<std::string> arguments;  ///< Its `command`, if that is a list.
  Environment env;
  std::vector<std::string> writable;
  bool sees_workspace = false;
  std::optional<std::uint16_t> ready_port;
  std::vector<std::string> ready_command;
  std::chrono::milliseconds ready_timeout = std::chrono::minutes(1);

  static auto fields(auto& s) {
    return std::tie(s.name, s.image, s.entrypoint, s.script, s.arguments, s.env, s.writable,
                    s.sees_workspace, s.ready_port, s.ready_command, s.ready_timeout);
  }
};

/// One list of a matrix.
struct Axis {
  std::optional<std::string> variable;  ///< Unset: the image.
  std::vector<std::string> values;
};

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
  std::vector<Service> services;
  std::vector<Axis> matrix;
  std::vector<std::string> cache;  ///< Folders of the workspace or, after "~/", of $HOME.

  /// What a sandbox to work in needs of it.
  static auto fields(auto& p) {
    return std::tie(p.name, p.programs, p.setup, p.commands, p.env, p.services);
  }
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
  bool runs_on_base = false;  ///< For a cell: without a snapshot, `base` is its image.
};

/// What /bin/sh gets for one of the config's commands. One of several lines stops at its first
/// failure, as a step in CI does.
std::string script_of(const std::string& command);

/// Pure. Throws document::Invalid, which names the line and the key path.
Config parse_config(std::string_view file_content);

}  // namespace cordon::project
