// Where what comes out of a sandbox may be written.
#include "changes/guard.hpp"
#include "unit/own_cache.hpp"

namespace cordon::test {
namespace {

using WriteGuard = OwnCache;

TEST_F(WriteGuard, KeepsChangesFromGitHiddenFilesAndDependencies) {
  const changes::Guard guard({.workspace = workspace, .hide = {"private"}, .borrowed = {".venv"}});
  const auto why_not = [&](const fs::path& path) {
    return guard.why_not(workspace / path, changes::FileState::Kind::file);
  };
  for (const char* path : {"a", ".gitignore", ".gitmodules", ".github/a", ".venv2/a"})
    EXPECT_EQ(why_not(path), "") << path;
  for (const char* path : {".git/config", "a/.GIT/config", ".git. /a", "git~1/a"})
    EXPECT_EQ(why_not(path), "belongs to git") << path;
  EXPECT_EQ(why_not("private/a"), "is hidden");
  for (const char* path : {".venv/a", "ui/node_modules/a"})
    EXPECT_TRUE(has(why_not(path), "dependencies")) << path;
  EXPECT_TRUE(has(why_not(root / "config/cordon/config.yml"), "Cordon's own"));
}

}  // namespace
}  // namespace cordon::test
