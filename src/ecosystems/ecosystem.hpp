// A package manager or build system. Each has one file, which fills in these few functions.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text/version.hpp"
#include "ecosystems/calls.hpp"
#include "ecosystems/inspection.hpp"
#include "ecosystems/recipe.hpp"
#include "project/files.hpp"

namespace cordon::ecosystems {

using project::Files;
using Words = std::vector<std::string>;

/// Its part of a first profile.
struct Suggestion {
  Words programs;
  Words commands;
  Words reports;
  Words requirements;       ///< For `environment.python`, if the usual files are not all.
  std::string no_tests;     ///< Why the commands run no test.
  bool has_runner = false;  ///< Even so, one of them would say how many it ran.
  Words notes;              ///< Why the profile may need an edit.
  Words cache;              ///< Folders that its tools bring up to date reliably.
};

/// What was installed into the project on the host, which a scratch copy borrows.
struct Installed {
  std::set<std::string> paths;
  std::set<std::string> virtualenvs;  ///< They run only on the host's own Python.
  Environment env;
};

/// What `--toolchain auto` takes from the caller's folders.
struct Loan {
  /// Where the next two appear inside, read-only.
  static constexpr const char* place = "/.lent";
  std::map<std::string, std::filesystem::path> copied;
  std::map<std::string, std::string> written;
  /// A relative source is one of those files.
  std::vector<Mount> mounts;
  /// Programs of the caller's that the project selects, besides those on PATH.
  std::vector<std::filesystem::path> programs;
  Environment env;
  bool needs_host_path = false;  ///< The workspace must really be at its path on the host.
};

struct Ecosystem {
  std::string_view name;
  /// A command that calls one of these uses this ecosystem's dependencies.
  std::vector<std::string_view> programs;

  bool (*detect)(const Files&) = nullptr;
  Suggestion (*suggest)(const Files&) = nullptr;
  /// Looks in the sandbox for the tools and the packages that the manifests declare.
  void (*inspect)(Inspection&) = nullptr;
  /// The calls that a call makes in turn, as for a script of package.json. `files` are the root's.
  std::vector<Call> (*expand)(const Files& files, const Call&) = nullptr;
  /// Adds `path`, which git does not track, if an install made it.
  void (*borrow)(const Files&, const std::string& path, Installed&) = nullptr;
  void (*lend)(const Files&, Loan&) = nullptr;
  Recipe (*recipe)(const Files&, const project::Config&) = nullptr;
  /// The call is known to run no test. `files` are the root's.
  bool (*only_builds)(const Files& files, const Call&) = nullptr;
  /// For a call that builds and then tests: one that builds the same, for a cache of these folders.
  Words (*build_part)(const Inspection&, const Call&, const Words& cached) = nullptr;
  Dialect dialect = Dialect::semver;  ///< Of its version ranges.

  bool owns(const Call& call) const;
};

extern const Ecosystem npm, pnpm, yarn, uv, poetry, pip, go, cargo, cmake, meson, make, maven,
    gradle;

const std::vector<const Ecosystem*>& all();
std::vector<const Ecosystem*> detect(const Files& files);

}  // namespace cordon::ecosystems
