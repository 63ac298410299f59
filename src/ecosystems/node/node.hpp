// What npm, pnpm and yarn share: package.json, its workspaces and node_modules.
#pragma once

#include <set>

#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::node {

/// Adds what the three have in common.
Ecosystem completed(Ecosystem own);

/// "npm", "pnpm" or "yarn". Empty without a package.json.
std::string manager(const Files& files);
/// The version that `packageManager` pins, or empty.
std::string pinned_version(const Files& files);

/// Its dependencies, devDependencies and optionalDependencies.
std::vector<document::Member> declared_in(const document::Value& manifest);

struct Package {
  std::string folder;
  document::Value manifest;
};
/// The root, then the packages of its workspace.
std::vector<Package> packages(const Files& files);

/// The command that runs a script in these packages of the workspace, which all have it.
using InPackages =
    std::function<std::string(const std::string& script, const std::vector<Package>&)>;
Suggestion suggest(const Files& files, const std::string& program, const InPackages& in_packages);
std::optional<Installed> borrow(const Files& files, const std::string& path);

/// The inputs and settings that all three share. `tool` is a package to install first, or empty.
/// It has no commands if the project needs nothing.
Recipe recipe(const Files& files, const std::string& lockfile, const std::string& tool);
/// Has npm run the install scripts of the packages, and then `program` those of the root.
void add_scripts(Recipe& recipe, const Files& files, const std::string& program);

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

/// What a lockfile says, in the terms that all three have.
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

/// `engines`. `refuses` says whether the package manager would refuse another Node.
void check_engines(Inspection& inspection, const document::Value& manifest, bool refuses);
/// That pnpm or yarn starts without a network, in the version that the project pins.
void check_pinned_manager(Inspection& inspection, const std::string& program);
/// Lends that version from the caller's Corepack, if it is there.
void lend_from_corepack(const Files& files, const std::string& program, Loan& loan);

}  // namespace cordon::ecosystems::node
