// The workspace at its host path.
#include "sandbox/session.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(Core, AScriptThatNamesTheHostPathRuns) {
  NEEDS(see_host_files);
  write(".venv/bin/interpreter", "#!/bin/sh\necho ran in $(pwd -P)\n", 0755);
  write(".venv/bin/tool", cat("#!", workspace / ".venv/bin/interpreter\n"), 0755);
  write(".venv/secret", "dummy");
  write_file(root / "beside/file", "beside");
  EXPECT_EQ(output_of(".venv/bin/tool"), "ran in /workspace");
  // One mount lies below the link, and the other shares its parent.
  for (const char* mode : {"read-only", "scratch"}) {
    EXPECT_EQ(output_of(cat("tool; cd ", workspace, "; cat .venv/secret ", root / "beside/file",
                            "; ! touch ", root / "x"),
                        {"--mode", mode, "--toolchain", workspace / ".venv", "--mount",
                         root / "beside", "--hide", "secret"}),
              "ran in /workspace\nbeside");
  }
  // Its mount point must not be made in the host's tree.
  EXPECT_EQ(output_of(cat("cat ", workspace / "absent/file"),
                      {"--mode", "workspace-write", "--mount",
                       cat(root / "beside:", workspace / "absent")}),
            "beside");
  EXPECT_FALSE(fs::exists(workspace / "absent"));
}

TEST_P(EachEngine, TheHostPathCanBeTheRealOne) {
  NEEDS(see_host_files);
  write("file", "content\n");
  write("secret", "dummy");
  commit();
  write_operator_config("workspace_path: host\nhide: [secret]\n");
  EXPECT_EQ(output_of("pwd -P; cat /workspace/file secret; touch made; ! touch .git/x",
                      {"--mode", "workspace-write"}),
            cat(workspace, "\ncontent"));
  EXPECT_EQ(output_of("touch /workspace/new && pwd -P && ls", {"--mode", "scratch"}),
            cat(workspace, "\nfile\nmade\nnew"));
}

TEST_P(EachEngine, AliasesReachAnyPartOfAnImageAndCoverNothing) {
  NEEDS(use_engine_client);
  write("file", "content\n");
  Policy named = policy();
  named.image = load_image(document::object());
  sandbox::Session session;
  session.open(named, {},
               {.host_path = "/home/ann/a, \"b\"/project", .aliases = {"/bin/project", "/data"}});
  const Result result = session.run(
      shell("cat /home/ann/*/project/file /bin/project/file; ls /data; ! touch /home/ann/*/x"), {},
      {});
  EXPECT_EQ(brief(result), "exited 0");
  EXPECT_EQ(result.out.text(), "content\ncontent\n");
  EXPECT_TRUE(has(join(result.warnings, "\n"), "'/data' does not lead to the workspace"));
  EXPECT_TRUE(lacks(join(result.warnings, "\n"), "project"));
}

}  // namespace
}  // namespace cordon::test
