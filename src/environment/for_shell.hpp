#pragma once

#include "environment/provision.hpp"

namespace cordon::environment {

struct Workplace {
  Provision provision;
  std::optional<project::Profile> profile;
};

/// What `verify` would use. Unless a profile or a cell is
/// wanted, a config that cannot be read gives only a warning, since a shell is where it gets
/// mended.
Workplace provision_for_shell(const Policy& policy, const ConfigSource& source,
                              const std::optional<std::string>& wanted,
                              const DependencyOptions& options, const std::stop_token& stop);

}  // namespace cordon::environment
