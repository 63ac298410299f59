// The options of the subcommands that read a project's config.
#pragma once

#include <stop_token>
#include "cli/arguments.hpp"
#include "cordon/verify.hpp"
#include "environment/plan.hpp"

namespace cordon::cli {

inline constexpr Option max_services_option{
    "max-services", "N", "the most services of a profile, each with the same limits (default: 8)"};

inline constexpr Option patch_option{"patch", "FILE", "with this patch on top; - is stdin"};

OptionGroup profile_options();
OptionGroup config_options();
OptionGroup build_options();
OptionGroup dependency_options();

Policy read_verify_policy(const Arguments& arguments);
std::filesystem::path read_patch_path(const Arguments& arguments);
/// 0 if it is not given.
std::size_t read_jobs(const Arguments& arguments);
ConfigSource read_config_source(const Arguments& arguments);
DependencyOptions read_dependency_options(const Arguments& arguments);

/// For a sandbox to work in, whose mode is scratch unless a flag says otherwise.
environment::Plan read_plan(Policy policy, const Arguments& arguments, const std::stop_token& stop);

/// The value of a flag that may be absent but not empty, as from an unset CI variable.
std::string nonempty(const Arguments& arguments, std::string_view flag);

}  // namespace cordon::cli
