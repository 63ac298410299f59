// What a profile's setup and commands plainly call, by themselves and through scripts.
#pragma once

#include "ecosystems/ecosystem.hpp"
#include "project/config.hpp"

namespace cordon::environment {

struct Step {
  std::vector<ecosystems::Call> direct;
  /// Those of a package.json's scripts, a Makefile's recipes and shell scripts.
  std::vector<ecosystems::Call> indirect;

  std::vector<ecosystems::Call> calls() const;
  /// Whether it may need the ecosystem's dependencies: it calls one of its programs or, since it
  /// calls a program of no ecosystem and of no known kind, there is no telling.
  bool may_use(const ecosystems::Ecosystem& ecosystem) const;
};

/// The setup's, then the commands'.
std::vector<Step> read_steps(const project::Profile& profile, const project::Files& files);

}  // namespace cordon::environment
