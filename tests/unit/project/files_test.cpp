// A repository's files, as a component sees them.
#include "project/files.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using ProjectFiles = Fixture;

TEST_F(ProjectFiles, AreSeenFromAFolderAndWithoutOthers) {
  write(".gitignore", "*.log\n");
  for (const char* path : {"a/one", "a/x.log", "a/b/two", "a/bc/three", "ab/four"})
    write(path, path);
  commit();
  const project::Files a = project::Files(workspace).below("a");
  EXPECT_EQ(a.list(), (Argv{"b/two", "bc/three", "one"}));
  EXPECT_EQ(a.without({"b"}).list(), (Argv{"bc/three", "one"}));
  EXPECT_EQ(a.below("b").text("two"), "a/b/two");
  EXPECT_TRUE(a.is_listed("../ab/four"));
  EXPECT_FALSE(a.is_listed("x.log"));
}

TEST_F(ProjectFiles, FromAFolderTheyShowNoMoreThanFromTheRoot) {
  write_file(root / "outside", "dummy");
  for (const char* path : {"a/private", "a/.env", "shared"}) write(path, "dummy");
  fs::create_symlink("private", workspace / "a/link");
  const auto a = project::Files::of({.workspace = workspace, .hide = {"/a/private"}}).below("a");
  EXPECT_EQ(a.text("../shared"), "dummy");
  for (const char* path : {"private", "link", ".env", "../../outside"})
    EXPECT_EQ(a.text(path), "") << path;
}

}  // namespace
}  // namespace cordon::test
