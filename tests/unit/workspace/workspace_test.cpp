// Which folders a command may start in.
#include "workspace/workspace.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using Workdirs = Fixture;

TEST_F(Workdirs, AreFoldersInsideTheWorkspace) {
  write("a/file", "");
  fs::create_directory_symlink("a", workspace / "inward");
  fs::create_directory_symlink(root, workspace / "outward");
  const auto said = [&](const char* workdir) {
    return refusal_of([&] { workspace::check_workdir(workspace, workdir); });
  };
  for (const char* workdir : {"", "a", "inward"}) EXPECT_EQ(said(workdir), "accepted");
  for (const char* workdir : {"absent", "a/file", "outward", ".."})
    EXPECT_TRUE(has(said(workdir), "invalid-request")) << workdir;
}

}  // namespace
}  // namespace cordon::test
