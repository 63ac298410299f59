// A job's steps, statement by statement, with the folder and the variables that each one has.
#pragma once

#include "environment/ci/purposes.hpp"
#include "importers/job.hpp"

namespace cordon::environment::ci {

struct Deed : Reasoned {
  project::Command command;  ///< As a sandbox would run it.
  std::string compile;       ///< For a test: what only builds the same.
  std::string written;
  std::string obstacle;  ///< Why it cannot be run, whatever it is for.
  bool may_matter = false;
  bool needs_a_secret = false;
  bool is_replaced =
      false;               ///< A test that cannot be run as it is, so the usual commands stand in.
  bool has_state = false;  ///< Its command starts with statements that only set the shell up.
};

/// Those that do something. It adds the services that they start to `run`.
std::vector<Deed> read_deeds(importers::Run& run, importers::Reading& reading,
                             const project::Files& files);

}  // namespace cordon::environment::ci
