// conda-forge's git, for what the system's is too old to do.
#pragma once

#include <unistd.h>

#include "base/host/environment.hpp"
#include "support/fixture.hpp"

namespace cordon::test {

inline constexpr const char* newer_git = CORDON_BINARY_DIR "/conda/git";

/// Puts it first on PATH until the end of the scope.
class NewerGitOnPath {
 public:
  NewerGitOnPath() { ::setenv("PATH", cat(newer_git, "/bin:", before_).c_str(), 1); }
  NewerGitOnPath(const NewerGitOnPath&) = delete;
  NewerGitOnPath& operator=(const NewerGitOnPath&) = delete;
  ~NewerGitOnPath() { ::setenv("PATH", before_.c_str(), 1); }

 private:
  std::string before_ = host::variable("PATH").value_or("");
};

#define USE_NEWER_GIT()                                                   \
  if (::access(cat(newer_git, "/bin/git").c_str(), X_OK) != 0)            \
    GTEST_SKIP() << newer_git << " is not there, or closed to this user"; \
  const NewerGitOnPath newer_git_on_path

}  // namespace cordon::test
