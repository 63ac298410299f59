// How a package manager fetches a project's dependencies in a sandbox, and how they are then used.
// A recipe follows from the project's manifests alone. The operator's mirrors reach it as
// variables.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "project/config.hpp"
#include "project/files.hpp"

namespace cordon::ecosystems {

/// What a sandbox needs besides the fetched files.
struct Use {
  Environment env;
  std::vector<std::string> path;
  /// Run without a network: in a copy of the workspace, or else beside it.
  std::vector<std::string> install;
  std::vector<std::string> install_apart;

  static auto fields(auto& m) { return std::tie(m.env, m.path, m.install, m.install_apart); }
};

struct Recipe {
  std::string name;                   ///< Its ecosystem's.
  std::string default_base;           ///< Empty: the host image.
  std::vector<std::string> programs;  ///< That the base must have.
  std::map<std::string, std::string> inputs;
  std::vector<std::string> commands;  ///< None if there is nothing to fetch.
  Environment fetch_env;              ///< Over those of `use`.
  std::vector<std::string> kept;      ///< Globs from the sandbox's root, besides /cordon-deps.
  Use use;

  std::vector<std::string> locked_urls;  ///< Where its lockfile says that packages are.
  bool runs_no_code = false;             ///< Neither the repository's nor a package's.
  bool is_pinned = true;
  std::string needs_source;  ///< What would be built from source, if the operator allows that.

  /// Adds it if the scratch copy has it.
  void add_input(const project::Files& files, const std::string& path);
  /// Adds it if it exists, even where git ignores it. Returns whether it does.
  bool add_manifest(const project::Files& files, const std::string& path);

  static auto fields(auto& m) {
    return std::tie(m.name, m.inputs, m.commands, m.fetch_env, m.kept, m.use);
  }
};

/// The config's own, or one for each package manager that the project uses. Throws
/// document::Invalid for a file that cannot be used.
std::vector<Recipe> find_recipes(const project::Files& files, const project::Config& config);

}  // namespace cordon::ecosystems
