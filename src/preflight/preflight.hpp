// Whether a profile can run, decided before any code of the repository has.
#pragma once

#include "cordon/verify.hpp"
#include "ecosystems/components.hpp"
#include "preflight/advice.hpp"
#include "preflight/steps.hpp"
#include "project/not_run.hpp"
#include "sandbox/session.hpp"

namespace cordon::preflight {

struct Problem {
  Finding finding;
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

/// What a plan says that its sandbox should have.
struct Wanted {
  std::vector<ecosystems::Component> components;
  std::vector<project::Tool> tools;
  std::map<std::string, std::string> packages;  ///< The system's, each with its source.
  std::vector<project::LeftOut> left_out;
  bool is_drafted = false;
};

/// An open sandbox, and the profile that is to run in it.
struct Subject {
  sandbox::Session& session;
  const project::Profile& profile;
  Wanted wanted;
  project::Files files;
  std::stop_token stop;
  std::vector<Step> steps = read_steps(profile.steps(), files);
  Adviser adviser{session.plan().policy, session.plan().additions, files, stop};
  mutable Environment versions;  ///< Of the tools that were asked for theirs.

  /// For questions in that folder. It holds on to this object.
  ecosystems::Inspection inspection_in(const std::string& folder, Environment env) const;
  std::set<std::size_t> steps_where(const std::function<bool(const Step&)>& holds) const;
};

/// A limit has cut a question to the sandbox short.
class Unanswered : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The first look also takes out of the copy what the tree does not declare.
enum class Look { first, after_failure };

/// Throws project::NotRun if the sandbox goes away.
Survey survey(const Subject& subject, Environment env, Look look = Look::first);

/// The part of that for the programs that the profile calls. Throws Unanswered.
void check_programs(const Subject& subject, Survey& made);

/// What CI has and this sandbox lacks, where a step has failed with this output.
std::vector<Problem> lacks_beside_ci(const Subject& subject, bool tests_ran,
                                     std::string_view output);

/// Those of the variables that the sandbox would not set by itself.
Environment beyond_plan(const policy::Plan& plan, Environment env);

/// A lack of the sandbox's that could explain a failure.
struct Doubt {
  project::NotRun cause;
  bool is_named = false;    ///< The output complains of that very lack.
  bool is_a_guess = false;  ///< It is only one of the ways in which a sandbox differs from CI.
};

enum class Remedies : std::uint8_t { each, none };

class Preflight {
 public:
  /// Looks into the open sandbox. Throws project::NotRun only if that goes away.
  Preflight(sandbox::Session& session, const project::Profile& profile, Wanted wanted,
            project::Files files, const std::stop_token& stop);

  /// Why nothing should run.
  std::optional<project::NotRun> refusal() const;
  /// Steps count as in Profile::steps(). If tests ran, only what the output complains of is a
  /// doubt.
  std::optional<Doubt> doubt(std::size_t step, bool tests_ran, std::string_view output) const;
  /// In which the sandbox was measured to fall short of the plan.
  std::set<std::string> lacks() const;
  const Step& step(std::size_t index) const { return subject_.steps.at(index); }

  /// For a step that is one call, which builds and then tests: what builds the same.
  std::optional<Request> build_part(std::size_t step) const;

  /// What to name beside a failure of this step.
  std::vector<std::string> notes(std::size_t step) const;
  /// All that is absent or wrong.
  std::vector<std::string> problems(Remedies remedies = Remedies::each) const;

  /// The variables of the profile's commands.
  Environment env() const { return beyond_plan(subject_.session.plan(), found_.env); }
  const Environment& versions() const { return subject_.versions; }
  const std::vector<std::string>& warnings() const { return found_.warnings; }

 private:
  void consider_without(const policy::Activation& borrowed, Environment env);

  std::vector<Problem> unignored_files() const;

  Subject subject_;
  Survey found_;
};

}  // namespace cordon::preflight
