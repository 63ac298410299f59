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

struct SurveyInputs {
  sandbox::Session& session;
  const project::Profile& profile;
  const project::Files& files;
  const std::vector<Step>& steps;
  const Adviser& adviser;
  const std::vector<ecosystems::Component>& components;
  std::stop_token stop;
};

/// The first look also takes out of the copy what the tree does not declare.
enum class Look { first, after_failure };

/// Throws project::NotRun if the sandbox goes away.
Survey survey(const SurveyInputs& inputs, Environment env, Look look = Look::first);

/// It holds on to `inputs`.
ecosystems::Inspection inspection_in(const SurveyInputs& inputs, const std::string& folder,
                                     Environment env);

/// Runs a program of the sandbox's, with all of its output. Throws Unanswered if a limit cut it.
ecosystems::Answer ask(const SurveyInputs& inputs, const std::string& folder,
                       const std::vector<std::string>& argv, const Environment& env);

/// Those of the variables that the sandbox would not set by itself.
Environment beyond_plan(const policy::Plan& plan, Environment env);

class Unanswered : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cordon::preflight
