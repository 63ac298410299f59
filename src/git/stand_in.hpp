// Git on the host never reads a repository's config, where each release finds new ways to name a
// program. It is given a folder that stands in for the shared part of the git folder: links to the
// objects and refs, and a config of only those settings that are known to be plain data.
#pragma once

#include "git/repository.hpp"

namespace cordon::git {

/// For GIT_COMMON_DIR. Made on first use, and removed with the last copy of `repository`.
const fs::path& stand_in_folder(const Repository& repository);

/// The harmless settings of the repository's own config files, without what those include.
std::vector<Setting> harmless_settings(const Repository& repository);

}  // namespace cordon::git
