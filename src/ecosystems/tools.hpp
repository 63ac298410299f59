// The tools that a build can install from conda-forge, and which release of one to take. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text/version.hpp"
#include "project/config.hpp"

namespace cordon::ecosystems {

using project::Tool;

struct Installable {
  std::string name;                        ///< In `environment.tools`.
  std::vector<std::string> other_names;    ///< As version managers know it.
  std::vector<std::string> programs;       ///< A command that calls one of these needs it.
  std::vector<std::string> version_files;  ///< Each holds only its version.
  /// Prints its version if it is there with all its parts. Empty: its first program's `--version`.
  std::string probe;
  /// As micromamba takes them, with "{}" for the version and "{cpu}" for that of `uname -m`. The
  /// first tells which versions there are. Only their own programs are put on PATH.
  std::vector<std::string> packages;
  /// Without the packages that they depend on, since that is another tool or the base's compiler.
  bool stands_alone = false;
  std::vector<std::string> needs;  ///< The other tools that it cannot run without.
  /// A script that is run in the installation. The folder `cordon/bin` there is put on PATH.
  std::string finish;
  /// The series to take where a range leaves the choice, as in "22" or "3.12". Empty: the newest.
  std::string usual;
  bool minors_differ = false;  ///< No other minor release can stand in for one that is pinned.
  Dialect dialect = Dialect::semver;
  /// Turns its own ways to write a version, such as "lts/iron", into numbers.
  std::string (*respell)(const std::string& version) = nullptr;

  /// For Tool::version. Empty if that is none that can be installed.
  std::optional<std::string> read_version(std::string_view written) const;
  std::string probe_script() const;
  /// From what that prints, or its first program does.
  std::string version_in(std::string_view answer) const;
  /// Whether a release that is there already will do.
  bool fits(const std::string& version, const Tool& wanted) const;

  struct Choice {
    std::string version;      ///< Empty if there is none.
    bool is_nearest = false;  ///< It only stands in for the one that is stated.
  };
  Choice choose(std::vector<std::string> available, const Tool& wanted) const;
};

/// For Installable::finish, where a tool calls the compilers by the names of conda-forge's own,
/// which would not see the system's libraries.
inline constexpr const char* use_systems_compilers =
    R"sh(for name in cc c++ gcc g++ cpp ar as ld nm ranlib strip; do
  own=cordon/bin/$(uname -m)-conda-linux-gnu-$name
  printf '#!/bin/sh\nexec %s "$@"\n' $name > "$own" && chmod +x "$own"; done)sh";

const std::vector<const Installable*>& installables();
/// By any of its names, or by one of its programs. Null if there is none.
const Installable* installable(std::string_view name);
const Installable* installable_with(std::string_view program);

}  // namespace cordon::ecosystems
