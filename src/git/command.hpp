// Running git on the host, in a repository whose config is not trusted.
#pragma once

#include <functional>
#include <stop_token>

#include "cordon/policy.hpp"
#include "git/repository.hpp"
#include "host/capture.hpp"

namespace cordon::git {

/// Switches off hooks, the file monitor and every transport. A command that reads the content of
/// work tree files must switch off filters too.
host::Command command(const Repository& repository, const host::Argv& arguments,
                      const Environment& extra_env = {});

/// Calls `visit` for each NUL-terminated record of the output. Throws a Refusal if git fails.
void for_each_record(const host::Command& command, const std::stop_token& stop,
                     const std::function<void(std::string_view)>& visit);

enum class Listing { tracked, untracked, both };

/// Paths relative to `folder`, without the ignored ones. A nested repository is one entry.
void list_files(const Repository& repository, const fs::path& folder, Listing listing,
                const std::stop_token& stop, const std::function<void(std::string_view)>& visit);

}  // namespace cordon::git
