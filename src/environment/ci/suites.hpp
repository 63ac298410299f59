// The jobs of a project's CI that test it, each as a sandbox would run it.
#pragma once

#include <set>
#include "environment/ci/purposes.hpp"
#include "importers/job.hpp"

namespace cordon::environment::ci {

/// One cell of a job.
struct Suite {
  std::string name;
  std::string source;
  int penalty = 0;  ///< The less, the more likely it is the job that tests a change.
  bool is_foreign = false;
  bool needs_browser = false;

  bool lacks_a_build = false;  ///< The ecosystems' own takes its place.

  std::vector<project::Tool> tools;
  project::Profile profile;  ///< It has no commands where the ecosystems' own take their place.
  std::string env_source;
  std::optional<std::string> base;
  Environment packages;
  ecosystems::Wishes wishes;
  std::string source_of_wishes;
  std::vector<project::LeftOut> left_out;

  std::vector<Call> tests;        ///< The calls of all its tests,
  std::vector<Call> followed;     ///< of those among its commands,
  std::vector<Call> replaced;     ///< of those for which the usual commands must stand in,
  std::vector<Call> builds;       ///< of its other steps,
  std::vector<Call> calls;        ///< and of all that it runs or installs.
  std::set<std::string> scripts;  ///< The scripts, targets and paths that are its tests.
  std::vector<Suite> other_cells;
};

struct Suites {
  std::vector<Suite> all;  ///< The most likely first.
  std::optional<Suite> devcontainer;
  std::vector<project::Service> of_compose;
  std::vector<project::LeftOut> mistakes;
  std::vector<project::LeftOut> unread;

  /// One for each, from the first suite that names its version.
  std::vector<project::Tool> tools() const;
};

enum class Cells : std::uint8_t { first, all };

/// `files` are those of the working tree, whose scripts the jobs call.
Suites read_suites(const project::Tree& tree, const project::Files& files, Cells cells);
/// Of one cell. Empty if it has no test, unless it `may_lack_tests`.
std::optional<Suite> suite_of(importers::Run run, importers::Reading& reading,
                              const project::Files& files, bool may_lack_tests);

}  // namespace cordon::environment::ci
