// The operator's mirrors, as a fetch gets them: the address inside, and the password outside. Pure.
#pragma once

#include "cordon/verify.hpp"
#include "policy/additions.hpp"

namespace cordon::environment {

/// Throws a Refusal that names the option, and never shows the URL.
void validate_mirrors(const DependencyOptions& options);
/// Adds their grants, their credentials and the variables that lead the tools there.
void add_mirrors(const DependencyOptions& options, policy::Additions& additions);
/// A token may also be a part of a mirror's path, which the tools do see.
std::string without_tokens(std::string text, const DependencyOptions& options);

/// For an http or https URL.
std::optional<policy::Destination> destination_of(std::string_view url);

}  // namespace cordon::environment
