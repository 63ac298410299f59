// --toolchain auto: the caller's own programs, and packages from the caller's caches.
#pragma once

#include <set>

#include "environment/provide.hpp"

namespace cordon::environment {

/// With the packages that the components in these folders lock.
void add_toolchains(Provided& made, const project::Files& files,
                    const std::set<std::string>& folders);

/// Only the caller's programs, if the policy asks for them. None comes from the workspace, or from
/// the `checkout` that a temporary workspace stands for.
Provided with_callers_tools(const Policy& policy, const project::Files& files,
                            const std::filesystem::path& checkout = {});

/// The real path of what a sandbox on the host image would run by that name.
std::optional<std::filesystem::path> find_in_host_image(const Provided& provided,
                                                        const std::string& program);

/// The host image's ID says nothing of the programs that it shows. This does.
std::string stamp_of_programs(const Provided& provided, const std::vector<std::string>& programs);

}  // namespace cordon::environment
