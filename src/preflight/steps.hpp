// What a profile's setup and commands plainly call, by themselves and through scripts.
#pragma once

#include "ecosystems/ecosystem.hpp"
#include "project/config.hpp"

namespace cordon::preflight {

/// It needs no package of any ecosystem, and starts no program that might.
bool is_basic(const ecosystems::Call& call);

struct Step {
  std::string folder;  ///< In which it starts.
  std::vector<ecosystems::Call> direct;
  /// Those of a package.json's scripts, a Makefile's recipes and shell scripts.
  std::vector<ecosystems::Call> indirect;

  /// Of all those, the ones that call no others and may be a runner of tests.
  std::size_t possible_runners = 0;
  bool loses_a_status = false;  ///< One of those can fail without failing the step.
  bool builds = false;          ///< It calls a program that builds, and runs no test.
  bool reruns = false;   ///< As in `pytest || pytest --last-failed`, and with no other runner.
  bool repeats = false;  ///< It has a loop, or the like.

  std::vector<ecosystems::Call> calls() const;
  /// It may start one runner of tests after another has failed.
  bool may_go_on() const { return loses_a_status && (possible_runners > 1 || repeats); }
  /// Whether it may need the ecosystem's dependencies: it calls one of its programs or, since it
  /// calls a program of no ecosystem and of no known kind, there is no telling.
  bool may_use(const ecosystems::Ecosystem& ecosystem) const;
};

std::vector<Step> read_steps(const std::vector<project::Command>& commands,
                             const project::Files& files);

}  // namespace cordon::preflight
