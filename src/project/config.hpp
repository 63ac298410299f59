// .cordon.yml. It comes from the repository, so no key of it can widen access.
#pragma once

#include <chrono>
#include <cordon/request.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/policy.hpp"

namespace cordon::project {

/// What a profile says about its tests. `none`: it is known to run none.
enum class TestRule { optional, required, none };

// A `source` says where a fact stands, as in ".cordon.yml:12".

struct Command {
  std::string run;
  std::string in;  ///< Its folder, relative to the workspace.
  Environment env;
  std::string source;

  /// For /bin/sh. A command of several lines stops at its first failure, as a step in CI does.
  Request request() const;
};

struct Program {
  std::string name;
  std::string source;
};

/// A tool that the project needs, and the versions that will do.
struct Tool {
  /// What states it, the one that counts most first: the config, a version file, CI, a manifest's
  /// range, or only a command that calls it.
  enum class Kind : std::uint8_t { config, pin, ci, range, call };

  std::string name;
  std::string version;  ///< A version, the start of one, a range or "latest". Empty: any.
  std::string source;
  Kind kind = Kind::range;
  std::vector<std::string> ranges;  ///< In a plan: what the manifests ask for besides.
  bool is_called = false;           ///< In a plan: something is known to run it.
  std::vector<std::string> others;  ///< The other versions that CI tests on, the newest first.
};

/// Something of the repository's that a plan does not use.
struct LeftOut {
  std::string what;
  std::string source;
  std::string why;
  bool may_matter = false;  ///< CI does it before its tests, so a failure without it is in doubt.
};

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
  std::optional<std::chrono::milliseconds> ready_timeout;
  std::string source;
};

/// One list of a matrix.
struct Axis {
  enum class Kind : std::uint8_t { image, tool, variable };

  Kind kind = Kind::image;
  std::string name;
  std::vector<std::string> values;
  std::string source;
};

struct Profile {
  std::string name;
  std::vector<Program> programs;  ///< Its `requires`.
  std::vector<Command> setup;
  std::vector<Command> compile;
  std::vector<Command> commands;  ///< Without the blank ones.
  TestRule tests = TestRule::optional;
  std::vector<std::string> reports;
  std::string environment = "none";
  std::optional<std::chrono::milliseconds> timeout;
  Environment env;
  std::vector<std::string> artifacts;
  std::vector<Service> services;
  std::vector<Axis> matrix;
  std::vector<Tool> tools;         ///< Of a cell: its values of the matrix.
  std::vector<std::string> cache;  ///< Folders of the workspace or, after "~/", of $HOME.

  /// The setup, then `compile`, then the commands.
  std::vector<Command> steps() const;
  /// Equal for two profiles that do the same, wherever they are written.
  std::string identity() const;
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
  std::vector<Command> commands;
  std::optional<std::vector<Command>> install;
};

struct Config {
  std::optional<std::string> image;
  std::optional<std::vector<std::string>> python_requirements;
  std::vector<Profile> profiles;
  std::vector<Check> checks;
  std::optional<std::string> base;
  FetchSettings fetch;
  /// `environment.components`: each folder, and its source. Unset: those that the commands use.
  std::optional<std::map<std::string, std::string>> components;
  std::vector<Tool> tools;
  std::map<std::string, std::string> packages;  ///< Debian's name of each, and its source.
  /// These three come on top of what the manifests declare.
  std::vector<std::string> python_packages;
  std::vector<std::string> python_groups;
  std::vector<std::string> node_packages;

  std::string commit;  ///< The one that it was read from, if that is not the working tree.
  std::optional<std::vector<Tool>> tools_of_ci;  ///< Once the CI files have been read.
};

/// Pure. Throws document::Invalid, which names the line and the key path.
Config parse_config(std::string_view file_content, const std::string& file = ".cordon.yml");

}  // namespace cordon::project
