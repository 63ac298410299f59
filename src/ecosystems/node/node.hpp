// What npm, pnpm, Yarn and bun share: package.json, its workspaces and node_modules.
#pragma once

#include <set>

#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::node {

/// Adds what the four have in common.
Ecosystem completed(Ecosystem own);

/// "npm", "pnpm", "yarn", "bun" or "Deno". Empty without a manifest.
std::string manager(const Files& files);
/// As `packageManager` or `devEngines` names it.
std::string named_manager(const document::Value& manifest);
/// The version of manager() that `packageManager` pins, or empty.
std::string pinned_version(const Files& files);
/// That, or the range that package.json asks for in another way, or else the major version `usual`.
std::string wanted_version(const Files& files, const std::string& usual);
/// Of Node.
std::vector<Tool> versions(const Files& files);

/// Its dependencies, devDependencies and optionalDependencies.
std::vector<document::Member> declared_in(const document::Value& manifest);

struct Package {
  std::string folder;
  document::Value manifest;
};
/// The root, then the packages of its workspace.
std::vector<Package> packages(const Files& files);
/// Each after those that it needs.
std::vector<Package> in_build_order(std::vector<Package> members);
/// An install compiles it with node-gyp, unless it has an install script.
bool is_an_addon(const Files& files, const Package& package);

/// The command that runs a script in these packages of the workspace, which all have it.
using InPackages =
    std::function<std::string(const std::string& script, const std::vector<Package>&)>;
Suggestion suggest(const Files& files, const std::string& program, const InPackages& in_packages);
std::optional<Installed> borrow(const Files& files, const std::string& path);

/// The inputs and settings that all four share. `tool` is a package to install first, or empty.
/// It has no commands if the project needs nothing.
Recipe recipe(const Files& files, const std::string& lockfile, const std::string& tool);
/// A name on the registry, with or without a range, and nothing that npm would take for an address.
bool is_package(std::string_view name);
/// Installs them beside the project, so that only their programs are found.
Recipe recipe_for_programs(const Words& names);
Purpose purpose(const Files& files, const Call& call);
/// Whether the script of package.json drives a browser.
bool drives_a_browser(const Files& files, const std::string& script);
/// A command for a tool that is a native program, which its install script would put in place.
std::string take_native_program(const std::string& name);

/// `rebuild` runs the install scripts of the packages that the recipe has fetched so far.
void add_dependency_scripts(Recipe& recipe, const Files& files, const std::string& rebuild);
/// As that, for a manager without such a command. Also those of the repository's own packages.
void add_scripts_through_npm(Recipe& recipe, const Files& files);
/// After one of those two: a dependency from git is built by its `prepare` script.
void add_prepare_scripts(Recipe& recipe);
/// Those of the members, and then those of the root.
void add_scripts_of_workspace(Recipe& recipe, const Files& files);

/// The versions of the packages in these folders, such as "node_modules/a", for those that exist.
std::map<std::string, std::string> installed_versions(const Inspection& inspection,
                                                      const Words& folders);

struct Dependency {
  std::string folder;  ///< Of the package that declares it.
  std::string name;
  std::string range;
  std::string installed;  ///< Empty if it is not.
  std::string place;      ///< Its folder, if it is installed.
  bool is_optional = false;
};
/// What the packages declare themselves, and the version that Node would find for each.
std::vector<Dependency> direct_dependencies(const Inspection& inspection);
/// Reports those that are absent, or native and not built.
void report_absent(Inspection& inspection, const std::vector<Dependency>& dependencies,
                   const std::string& remedy);

/// Each package by its name, with those that it needs. The project itself needs those of "".
using Needs = std::map<std::string, std::set<std::string>>;

/// What a lockfile says, in the terms that all four have.
struct Lock {
  std::string file;     ///< Empty if the project has none.
  Needs needs;          ///< Empty if that is not known.
  std::string install;  ///< The command that brings the lockfile and node_modules up to date.
};

/// Reports a pin that moved without the lockfile, and a `file:` dependency whose copy is old.
/// Leaves out the packages that nothing needs any more.
void compare_with_tree(Inspection& inspection, const std::vector<Dependency>& dependencies,
                       const Lock& lock);

/// Whether a snapshot or the profile installs the packages, so that there is nothing to compare.
bool installs_itself(const Inspection& inspection);

/// `engines`, and what install scripts have left unbuilt. `refuses` says whether the package
/// manager would refuse another Node.
void inspect_common(Inspection& inspection, bool refuses);
/// That pnpm or yarn starts without a network, in the version that the project pins.
void check_pinned_manager(Inspection& inspection, const std::string& program);
/// Lends that version from the caller's Corepack, if it is there.
void lend_from_corepack(const Files& files, const std::string& program, Loan& loan);

}  // namespace cordon::ecosystems::node
