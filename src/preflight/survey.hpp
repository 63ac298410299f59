// One look into a sandbox for what a profile needs. It runs no code of the repository.
#pragma once

#include <set>

#include "cordon/verify.hpp"
#include "ecosystems/components.hpp"
#include "preflight/advice.hpp"
#include "preflight/steps.hpp"
#include "sandbox/session.hpp"

namespace cordon::preflight {

struct Problem {
  ecosystems::Finding finding;
  Basis basis = Basis::dependencies_missing;
  std::set<std::size_t> steps;  ///< Those that it can make fail.
  bool is_permanent = false;    ///< No step can supply it.
  bool is_for_script = false;   ///< A program that a script calls, and not the profile itself.
};

struct Survey {
  std::vector<Problem> problems;
  Environment env;  ///< All that commands get.
  std::vector<std::string> warnings;
};

/// An open sandbox, and the profile that is to run in it.
struct Subject {
  sandbox::Session& session;
  const project::Profile& profile;
  const std::vector<ecosystems::Component>& components;
  project::Files files;
  std::stop_token stop;
  std::vector<Step> steps = read_steps(profile.steps(), files);
  Adviser adviser{session.plan().policy, session.plan().additions, files, stop};

  /// For questions in that folder. It holds on to this object.
  ecosystems::Inspection inspection_in(const std::string& folder, Environment env) const;
  std::set<std::size_t> steps_where(const std::function<bool(const Step&)>& holds) const;
};

/// The first look also takes out of the copy what the tree does not declare.
enum class Look { first, after_failure };

/// Throws project::NotRun if the sandbox goes away.
Survey survey(const Subject& subject, Environment env, Look look = Look::first);

/// Those of the variables that the sandbox would not set by itself.
Environment beyond_plan(const policy::Plan& plan, Environment env);

}  // namespace cordon::preflight
