// A second work tree, at another commit.
#pragma once

#include <stop_token>

#include "git/repository.hpp"

namespace cordon::git {

/// Makes the new or empty `folder` a repository with `commit` checked out, and with the history,
/// branches and tags of `repository`, whose objects it borrows. It runs no program of the
/// repository and changes nothing there. A submodule is checked out if the repository has its
/// recorded commit, and is otherwise left empty. Throws a Refusal.
void check_out(const Repository& repository, const std::string& commit, const fs::path& folder,
               const std::stop_token& stop);

}  // namespace cordon::git
