// The options that several subcommands share, and what they mean.
#pragma once

#include "cli/arguments.hpp"
#include "cordon/request.hpp"

namespace cordon::cli {

inline constexpr Option json_option{"json", "", "print the result as JSON"};
inline constexpr Option engine_option{
    "engine", "ENGINE",
    "auto (the default), podman, docker, kubernetes or a path; also CORDON_ENGINE"};
inline constexpr Option context_option{"kube-context", "NAME",
                                       "for Kubernetes (default: kubectl's)"};
inline constexpr Option namespace_option{"namespace", "NAME",
                                         "for Kubernetes (default: kubectl's)"};
inline constexpr Option workspace_option{
    "workspace", "DIR",
    "the folder seen at /workspace (default: the enclosing git root, else the current folder)",
    'w'};

inline constexpr Option toolchain_option{
    "toolchain", "DIR",
    "mount DIR read-only and add DIR/bin to PATH; repeatable. 'auto' finds your own node, python, "
    "cargo, go and java, and the packages that the project locks"};

inline constexpr Option workdir_option{
    "workdir", "DIR",
    "start in this folder of the workspace, or at this absolute path inside (default: the current "
    "folder, if it is in the workspace)"};

inline constexpr Option name_option{"name", "NAME", "a name, which then does wherever its id does"};
inline constexpr Option from_option{
    "from", "ID[@CHECKPOINT]",
    "start with that sandbox's files and policy: a fork of an open one, or a closed one resumed"};

OptionGroup command_options();
OptionGroup run_output_options();
OptionGroup engine_options();

/// `own`, followed by the three groups that make up a policy.
std::vector<OptionGroup> with_policy_options(std::vector<OptionGroup> own);

/// Flags over variables over the config file over `defaults`.
Policy read_policy(const Arguments& arguments, Policy defaults = {});
Policy with_flags(Policy policy, const Arguments& arguments);
/// Adds what the flags say to the policy's network, hosts and ports.
void read_network(const Arguments& arguments, Policy& policy);
Environment read_variables(const Arguments& arguments);

/// From "-- ARGV", -c or --request. Without a workdir, it starts in the caller's folder if that is
/// inside `workspace`.
Request read_request(const Arguments& arguments, const std::filesystem::path& workspace);
/// Only the workdir and the user.
Request read_place(const Arguments& arguments, const std::filesystem::path& workspace);

}  // namespace cordon::cli
