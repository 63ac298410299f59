// Whether a profile can run, decided before any code of the repository has.
#pragma once

#include "preflight/survey.hpp"
#include "project/not_run.hpp"

namespace cordon::environment {

class Preflight {
 public:
  /// Looks into the open sandbox. Throws project::NotRun only if that goes away.
  Preflight(sandbox::Session& session, const Supplies& supplies, const project::Profile& profile,
            const std::stop_token& stop);
  Preflight(const Preflight&) = delete;
  Preflight& operator=(const Preflight&) = delete;

  /// Why nothing should run.
  std::optional<project::NotRun> refusal() const;
  /// Why the failure of this step says nothing about the change. Steps count the setup first. If
  /// tests ran, only what the output complains of is a reason.
  std::optional<project::NotRun> excuse(std::size_t step, bool tests_ran,
                                        std::string_view output) const;

  const Step& step(std::size_t index) const { return steps_.at(index); }

  /// For a step that is one call, which builds and then tests: what builds the same.
  std::optional<Request> build_part(std::size_t step) const;

  /// What to name beside a failure of this step.
  std::vector<std::string> notes(std::size_t step) const;
  /// All that is absent or wrong, each with its remedy.
  std::vector<std::string> problems() const;

  /// The variables of the profile's commands.
  Environment env() const { return beyond_plan(inputs_.session.plan(), found_.env); }
  const std::vector<std::string>& warnings() const { return found_.warnings; }

 private:
  void consider_without_virtualenv(const Supplies& supplies, Environment env);

  std::vector<Problem> unignored_files() const;

  project::Files files_;
  std::vector<Step> steps_;
  Adviser adviser_;
  SurveyInputs inputs_;
  Survey found_;
};

}  // namespace cordon::environment
