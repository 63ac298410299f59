// A warm sandbox with a project's image, packages and profile, for `shell` and `open`.
#pragma once

#include "background/messages.hpp"
#include "cli/arguments.hpp"
#include "environment/for_shell.hpp"

namespace cordon::cli {

OptionGroup profile_options();

/// Fetches if that was asked for, and completes the job, whose mode is scratch unless a flag says
/// otherwise.
environment::Workplace provide(background::Job& job, const Arguments& arguments,
                               const std::stop_token& stop);

/// Runs the packages' install commands and the profile's setup. Returns what failed, if one did.
std::optional<std::string> set_up(const std::string& id, const environment::Workplace& workplace,
                                  const std::stop_token& stop);

}  // namespace cordon::cli
