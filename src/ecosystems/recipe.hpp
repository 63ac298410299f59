// How a package manager fetches a project's dependencies in a sandbox, and how they are then used.
// A recipe follows from the project's manifests alone. The operator's mirrors reach it as
// variables.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/facts.hpp"
#include "project/config.hpp"
#include "project/files.hpp"

namespace cordon::ecosystems {

/// What a sandbox needs besides the fetched files.
struct Use {
  Environment env;
  std::vector<std::string> path;
  std::vector<std::string> install;   ///< Run without a network, in the component's folder.
  std::vector<std::string> replaced;  ///< Its folders that stay out of the copy.

  /// For a workspace that is no copy, whose packages lie beside it.
  struct Apart {
    std::vector<std::string> install;
    std::vector<std::string> path;
    std::map<std::string, std::string> links;
    std::string warning;
  } apart;
};

/// As an ecosystem writes it, its paths start at its component's folder, and /cordon-deps is its
/// own.
struct Recipe {
  std::string name;    ///< Its ecosystem's.
  std::string folder;  ///< Its component's.
  std::string home = policy::inside::packages;

  std::vector<std::string> programs;  ///< That it calls. A build installs those that it can.
  std::vector<std::string> brings;    ///< Tools that it fetches itself, in the project's version.
  std::map<std::string, std::string> inputs;
  std::vector<std::string> commands;  ///< None if there is nothing to fetch.
  Environment fetch_env;              ///< Over those of `use`.
  std::vector<std::string> kept;      ///< Globs from the sandbox's root, besides /cordon-deps.
  Use use;

  /// The dependencies' install scripts. They run into the layer, in a second sandbox that has only
  /// the inputs and what was fetched. If they fail there, they come first in `use.install`.
  struct Scripts {
    std::string are_needed;  ///< A command for the end of the fetch, which succeeds if so.
    std::string before;      ///< One that is only for that second sandbox.
    std::vector<std::string> commands;
  } scripts;

  std::vector<std::string> locked_urls;  ///< Where its lockfile says that packages are.
  bool runs_no_code = false;             ///< Neither the repository's nor a package's.
  bool is_pinned = true;
  /// It asks each repository that a package names, and fails if none has what it needs.
  bool needs_no_refused_host = false;
  std::string date_variable;  ///< With a date in it, its tool takes no later release.
  std::string needs_source;   ///< What would be built from source, if the operator allows that.

  /// Adds it if the scratch copy has it.
  void add_input(const project::Files& files, const std::string& path);
  /// Adds it if it exists, even where git ignores it. Returns whether it does.
  bool add_manifest(const project::Files& files, const std::string& path);
};

inline constexpr const char* own_fetch = "environment.fetch";
inline constexpr const char* node_programs = "environment.node";

/// That of the ecosystem, or of one of those two, with paths from the workspace. It has no commands
/// if there is nothing to fetch. Throws document::Invalid for a file that cannot be used.
Recipe recipe_for(const project::Files& files, const project::Config& config,
                  const std::string& folder, const std::string& ecosystem);

}  // namespace cordon::ecosystems
