// What a step that uses an action means, by the action's name and inputs. Its code is never read.
#pragma once

#include <string>

#include "importers/job.hpp"

namespace cordon::importers {

struct Action {
  std::string uses;
  Value inputs;
  std::string file;
  int line = 0;

  /// In lower case, and without its version.
  std::string name() const;
  /// It checks out this repository, and no other.
  bool is_the_checkout() const;
  /// For one that runs a script: where.
  std::string folder() const;
};

/// `step` has the variables and the folder.
void add_action(Run& run, const Action& action, Step step, Reading& reading);

}  // namespace cordon::importers
