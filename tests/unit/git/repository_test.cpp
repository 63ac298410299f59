// Which repository a folder is part of, and which of its files count.
#include "git/repository.hpp"
#include "git/ignore.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using GitFolders = Fixture;

TEST_F(GitFolders, APointerIsBelievedOnlyIfItsTargetPointsBack) {
  commit();
  sh("git worktree add -q ../linked", workspace);
  EXPECT_EQ(git::open_root(root / "linked").value_or(git::Repository()).common_dir,
            workspace / ".git");
  write_file(root / "stranger/.git", read_file(root / "linked/.git"));
  EXPECT_FALSE(git::open_root(root / "stranger"));
}

TEST_F(GitFolders, AChangedIgnoreFileLetsInNothingThatTheCommitKeepsOut) {
  write(".gitignore", "private\n");
  commit();
  for (const char* path : {".gitignore", "private", "new"}) write(path, "");
  Argv listed;
  const Argv kept_out = git::list_trusted_files(
      git::open_root(workspace).value_or(git::Repository()), workspace, git::Listing::untracked, {},
      {}, [&](std::string_view path) { listed.emplace_back(path); });
  EXPECT_EQ(listed, Argv{"new"});
  EXPECT_EQ(kept_out, Argv{"private"});
}

}  // namespace
}  // namespace cordon::test
