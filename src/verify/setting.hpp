// All that a build may depend on, besides the project's files.
#pragma once

#include "environment/open.hpp"

namespace cordon::verification {

/// As a hash, without the image. It changes when a program of the host's or of a mount does.
std::string setting_of(const environment::Sandbox& sandbox);

/// The store's key for the record that this plan has passed in this checkout, with these lacks.
std::string key_of_pass(const environment::Sandbox& sandbox, const std::vector<std::string>& lacks);

}  // namespace cordon::verification
