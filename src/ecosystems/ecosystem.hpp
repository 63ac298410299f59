// A package manager or build system. Each has one file or folder, which alone knows its names,
// and a place in the list of ecosystem.cpp.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "base/text/version.hpp"
#include "ecosystems/callers_tools.hpp"
#include "ecosystems/calls.hpp"
#include "ecosystems/inspection.hpp"
#include "ecosystems/purpose.hpp"
#include "ecosystems/recipe.hpp"
#include "ecosystems/tools.hpp"
#include "project/files.hpp"

namespace cordon::ecosystems {

using project::Files;

/// Its part of a first profile.
struct Suggestion {
  Words programs;
  Words compile;
  Words commands;
  std::string source;       ///< The file that states those, if that is not its manifest.
  Words requirements;       ///< For `environment.python`, if the usual files are not all.
  std::string no_tests;     ///< Why the commands run no test.
  bool has_runner = false;  ///< Even so, one of them would say how many it ran.
  bool is_a_guess = false;  ///< Its files may be only helpers of another kind of project.
  Environment offline_env;  ///< With it, any command leaves out the tests that need the network.
  Words libraries;          ///< Those of the system's that its build cannot do without.
  bool needs_browser = false;
  Words cache;  ///< Folders that its tools bring up to date reliably.
};

/// A file or folder that an install made in the project on the host. A scratch copy borrows it.
struct Installed {
  bool has_packages = true;  ///< So a fetch takes its place.
  Environment env;
  Words path;  ///< For PATH inside.

  /// It runs only on the host's own interpreter, and serves the commands in its parent folder.
  bool is_an_environment() const { return !path.empty(); }
};

/// What `--toolchain auto` takes from the caller's folders.
struct Loan {
  /// Where the next two appear inside, read-only.
  static constexpr const char* place = "/.lent";
  std::map<std::string, fs::path> copied;
  std::map<std::string, std::string> written;
  /// A relative source is one of those files.
  std::vector<Mount> mounts;
  /// Programs of the caller's that the project selects, besides those on PATH.
  std::vector<fs::path> programs;
  /// Programs and folders that those need, and that are not put on PATH.
  std::vector<fs::path> interpreters;
  std::vector<fs::path> folders;
  Environment env;
  std::vector<fs::path> environments;  ///< Given: those that the sandbox borrows.
  bool needs_host_path = false;        ///< The workspace must really be at its path on the host.
};

/// How the operator's `--mirror KIND=URL` reaches the tools.
struct Mirror {
  std::string kind;
  Words variables;
  std::string plain_host_variable;  ///< It names a mirror that has no TLS.
  Words words;                      ///< With any, the value is a list of URLs and of these.
  std::string setup;                ///< A command for a fetch that has no recipe of this ecosystem.
};

/// What it means when a fetch fails with one of these signs in its output.
struct FetchFailure {
  Words signs;
  std::string next_step;
  bool is_for_want_of_source = false;  ///< Not once the operator allows packages that run code.
};

struct Ecosystem {
  std::string name;
  std::string family = name;  ///< Two of one family in a folder are two ways to do one thing.
  Words manifests;            ///< Each marks its folder as a project. One may start with "*".
  /// A command that calls one of these uses this ecosystem's dependencies. One that ends with "/"
  /// stands for the programs in that folder.
  Words programs;

  // How its projects lie in a repository.
  bool is_a_build_system = false;  ///< It has no packages of its own, and others' projects use it.
  bool runs_other_tools = false;   ///< Its files may be only a list of tasks.
  bool builds_subfolders = false;  ///< Its family's manifests below a project are parts of that.
  bool needs_no_manifest = false;
  /// No other ecosystem's programs use its packages. Its manifest may be only for a manual or a
  /// release, so beside another it counts only if a command calls it.
  bool keeps_to_itself = false;

  // Its tools.
  Words tools;  ///< `--toolchain auto` finds them. The first is compared with the caller's.
  std::string version_option = "--version";
  Dialect dialect = Dialect::semver;  ///< Of its version ranges.
  /// Set for a program with this ecosystem's name that a fetch brings, with this other program.
  std::string fetched_with;
  /// An installation that has the first of these needs them all, besides bin, lib and the like.
  Words parts_of_installation;
  std::optional<Home> home;  ///< A folder of the caller's that has credentials beside its bin.

  std::vector<Installable> installs;  ///< Those that a build can install.

  // Its packages.
  Words lockfiles;
  Words installed_in;  ///< Folders of a project that are borrowed even if git does not ignore them.
  Words package_folders;      ///< Below one of these names is nothing of the repository's own.
  Words programs_of_scripts;  ///< If one of these paths exists, a script can call the program $1.
  Mirror mirror;
  /// The starts of the names of variables that say where its packages are or come from. CI's values
  /// for those would not hold in a sandbox.
  Words own_variables;
  Environment fetch_env;               ///< For every fetch: nothing may ask a question.
  Environment without_source;          ///< More, unless the operator allows packages that run code.
  std::vector<FetchFailure> failures;  ///< The first that fits is shown.

  /// For a family that shares its manifests: the name of the one that a folder uses, or empty.
  std::string (*manager)(const Files&) = nullptr;
  /// The folders of its workspace. An empty one stands for all.
  Words (*members)(const Files&) = nullptr;
  /// Its build takes in what is built in this subfolder, though no manifest says so.
  bool (*embeds)(const Files&, const std::string& folder) = nullptr;
  /// What its manifests say of the tools' versions. Each source is a path from that folder.
  std::vector<Tool> (*versions)(const Files&) = nullptr;
  Suggestion (*suggest)(const Files&) = nullptr;
  /// Looks in the sandbox for the tools and the packages that the manifests declare.
  void (*inspect)(Inspection&) = nullptr;
  /// The calls that a call makes in turn, as for a script of package.json. `files` are the root's.
  std::vector<Call> (*expand)(const Files& files, const Call&) = nullptr;
  /// For a path that git does not track.
  std::optional<Installed> (*borrow)(const Files&, const std::string& path) = nullptr;
  /// Corrects what PATH has of one of its tools, as its version manager would.
  void (*find_tool)(const Files&, const std::string& tool, Candidates&) = nullptr;
  /// What its tools need, whichever ecosystems the project uses.
  void (*lend_tools)(const CallersTools&, Loan&) = nullptr;
  void (*lend)(const Files&, Loan&) = nullptr;
  Recipe (*recipe)(const Files&, const project::Config&) = nullptr;
  /// The call is known to run no test. `files` are the root's.
  bool (*only_builds)(const Files& files, const Call&) = nullptr;
  /// For a profile without `compile`, whose call builds and then tests: one that builds the same,
  /// for a cache of these folders.
  Words (*build_part)(const Inspection&, const Call&, const Words& cached) = nullptr;

  /// For a call in a CI job, which need not be its own. `files` are those of the call's folder.
  Purpose (*purpose)(const Files& files, const Call&) = nullptr;

  bool owns(const Call& call) const;
  bool detect(const Files& files) const;
  bool is_manifest(std::string_view file_name) const;
  std::vector<std::string> manifests_in(const Files& files) const;
  /// The first of those, or empty.
  std::string manifest_in(const Files& files) const;
};

const std::vector<const Ecosystem*>& all();
/// Null if there is none.
const Ecosystem* named(std::string_view name);
const Ecosystem* with_tool(std::string_view program);
bool holds_packages(std::string_view folder_name);

}  // namespace cordon::ecosystems
