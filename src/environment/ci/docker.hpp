// The services that a script starts with `docker run` or compose.
#pragma once

#include "environment/ci/purposes.hpp"
#include "importers/job.hpp"

namespace cordon::environment::ci {

/// Returns whether the call is one that starts or stops services. `env` is the shell's.
bool add_services(importers::Run& run, importers::Reading& reading, const Call& call,
                  Environment env, const std::string& source);

}  // namespace cordon::environment::ci
