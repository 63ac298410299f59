// The .git folders of a scratch copy. Each is whole, so none needs a pointer to the host's layout.
#pragma once

#include "git/repository.hpp"
#include "workspace/copy_list.hpp"

namespace cordon::workspace {

/// Adds the .git of the repository that is at `folder` in the copy. Returns the second before which
/// no command may start.
std::time_t add_git_folder(CopyList& list, const git::Repository& repository,
                           const std::string& folder, std::string_view callers_attributes);

}  // namespace cordon::workspace
