// Running git on the host, in a repository whose config is not trusted.
#pragma once

#include <functional>
#include <stop_token>

#include "cordon/policy.hpp"
#include "git/repository.hpp"
#include "host/capture.hpp"

namespace cordon::git {

/// Git sees only the harmless part of the repository's config, and no hook, file monitor or
/// transport. The command is good for as long as `repository` lives.
host::Command command(const Repository& repository, const host::Argv& arguments,
                      const Environment& extra_env = {});

/// Calls `visit` for each NUL-terminated record of the output. Throws a Refusal if git fails.
void for_each_record(const host::Command& command, const std::stop_token& stop,
                     const std::function<void(std::string_view)>& visit);

/// Options for a command that reads or writes the content of work tree files. The repository's
/// attributes could otherwise choose among the caller's filters.
host::Argv filters_switched_off(const Repository& repository, const std::stop_token& stop);

/// The recorded commit of each submodule, by its path relative to `folder`.
std::map<std::string, std::string> list_submodules(const Repository& repository,
                                                   const fs::path& folder,
                                                   const std::stop_token& stop);

enum class Listing { tracked, untracked, both };

/// Paths relative to `folder`, without the ignored ones. A nested repository is one entry.
void list_files(const Repository& repository, const fs::path& folder, Listing listing,
                const std::stop_token& stop, const std::function<void(std::string_view)>& visit);

}  // namespace cordon::git
