// The one way to a sandbox, for every front end.
#pragma once

#include "environment/provide.hpp"
#include "preflight/preflight.hpp"
#include "services/services.hpp"

namespace cordon::environment {

/// For a sandbox that goes on with the files of a checkpoint.
struct Resumption {
  std::optional<Provided> provided;  ///< If it is known already.
  decltype(policy::Additions::given_tree) given_tree;
  /// Puts back what was written. False if that may lack what the plan's steps make.
  std::function<bool(sandbox::Session&)> put_back;
};

class Sandbox {
 public:
  /// Ready for its first command: the services run, and the install, the setup and `compile` have.
  /// Throws a Refusal or Interrupted, and has then closed.
  void open(const Plan& wanted, const std::stop_token& stop, const Resumption& from = {});

  /// The parts of open(), for a caller that tells of each. They throw project::NotRun too.
  /// launch() ends with the preflight, before any code of the repository has run.
  void launch(const Plan& wanted, Provided given, const std::stop_token& stop);
  void start_services(const std::stop_token& stop);
  void install(const std::stop_token& stop);

  /// For one of the plan's steps, or an install command.
  Request request_for(const project::Command& command) const;
  /// What the profile's commands get besides the sandbox's own variables.
  Environment env() const { return preflight ? preflight->env() : Environment(); }

  /// As Session::close_without_waiting().
  void close(SandboxReport& last);

  /// These hold what is known so far, also after a failure.
  Plan plan;
  Provided provided;
  std::vector<std::string> warnings;
  sandbox::Session session;
  cordon::services::Services services{session};
  std::optional<cordon::preflight::Preflight> preflight;  ///< For a plan with a cell.

 private:
  void run_each(const char* what, const std::vector<project::Command>& commands, bool must_pass,
                const std::stop_token& stop);
};

}  // namespace cordon::environment
