#pragma once

#include "environment/provision.hpp"

namespace cordon::environment {

/// What `verify` would use or, without a config, `verify --auto`. A config that cannot be read
/// gives only a warning, since a shell is where it gets mended.
Provision provision_for_shell(const Policy& policy, const ConfigSource& source,
                              const DependencyOptions& options, const std::stop_token& stop);

}  // namespace cordon::environment
