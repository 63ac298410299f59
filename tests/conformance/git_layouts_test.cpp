// Git inside agrees with git outside, however the repository is laid out or configured.
#include "support/each_engine.hpp"
#include "support/newer_git.hpp"

namespace cordon::test {
namespace {

const Argv in_a_copy{"--mode", "scratch"};
const Argv in_the_tree{"--mode", "workspace-write"};

TEST_P(Core, GitSeesTheSameChangesInAScratchCopy) {
  sh("echo a | tee old new disguised; touch -d '1 hour ago' old disguised", workspace);
  commit();
  sh("echo b > ../other; touch -r disguised ../other; cp -p ../other disguised", workspace);
  EXPECT_EQ(
      output_of("git diff-index --name-only HEAD; echo b > new; git status --short", in_a_copy),
      "disguised\n M disguised\n M new");
}

TEST_P(AnyEngine, ATreeWithFiltersIsCleanInsideAndShowsRealChanges) {
  const std::string filter = script("upper", "tr a-z A-Z");  // Which is not there inside.
  write_file(root / "gitconfig",
             cat("[core]\nautocrlf = true\nexcludesFile = ", root / "ignore",
                 "\n[filter \"global\"]\nrequired\nclean = ", filter, " dummy-secret\n"));
  write_file(root / "ignore", "*.swp\n");
  const Setting caller{.env = {{"GIT_CONFIG_GLOBAL", root / "gitconfig"}}};
  write(".gitattributes", "*.g filter=global\n*.l filter=local\n");
  // No file is older than the index, so git would read each of them.
  sh(cat("export GIT_CONFIG_GLOBAL=", root / "gitconfig", "; git init -q\n",
         "git config filter.local.clean ", filter,
         "; echo a | tee same.g same.l edited.g later.g\n",
         "printf 'a\\r\\n' > text; git add .; git commit -qm files; touch -r .gitattributes "
         ".git/index\n"
         "echo b > ../other; touch -r edited.g ../other; cp -p ../other edited.g; touch a.swp"),
     workspace);
  const std::string ask =
      "git fsck; git diff-index --name-only HEAD; echo c > later.g; touch text; git status --short";
  const Ran copied =
      cordon(Argv{"run"} + in_a_copy + Argv{"-c", ask + "; grep -rs secret ~"}, caller);
  EXPECT_EQ(copied.out, "edited.g\n M edited.g\n M later.g\n") << copied;
  EXPECT_TRUE(lacks(copied.err, "index")) << copied;
  EXPECT_EQ(cordon({"run", "-c", "git status --short text a.swp; echo end"}, caller).out, "end\n");
}

TEST_P(EachEngine, ACloneThatBorrowsObjectsHasItsHistory) {
  NEEDS(see_host_files);
  write("file", "text\n");
  commit();
  sh("git gc -q; git clone -q --shared . ../first; git -C ../first commit -q --allow-empty -m "
     "second\n"
     "git clone -q --shared ../first ../second",
     workspace);
  // First in workspace-write, which must not cost the clone its trust.
  for (const char* mode : {"workspace-write", "scratch", "read-only"}) {
    const document::Value result =
        result_of("git log --format=%s; git show HEAD:file; git fsck 2>&1",
                  {"--mode", mode, "-w", root / "second"});
    EXPECT_EQ(result["stdout"]["text"].text(), "second\nchange\ntext\n") << mode;
    EXPECT_TRUE(lacks(document::serialize(result["warnings"]), "objects")) << mode;
  }
}

TEST_P(EachEngine, ACommandCannotPrepareAlternatesForALaterRun) {
  NEEDS(see_host_files);
  const std::string blob =
      sh("git init -q private; echo dummy-secret | git -C private hash-object -w --stdin", root);
  output_of(
      cat("git init -q; echo ", root / "private/.git/objects", " > .git/objects/info/alternates"),
      in_the_tree);
  for (const char* mode : {"read-only", "scratch"}) {
    const document::Value result = result_of("git cat-file -p " + blob, {"--mode", mode});
    EXPECT_EQ(brief(result) + result["stdout"]["text"].text(), "exited 128") << mode;
    EXPECT_TRUE(has(document::serialize(result["warnings"]), "git may miss objects"));
  }
}

TEST_P(EachEngine, GitWorksWithASeparateGitFolder) {
  write(".gitignore", ".env\n");
  write(".env", "dummy-secret");
  sh("git init -q --separate-git-dir ../store; git add .; git commit -qm first", workspace);
  EXPECT_EQ(output_of("git log --format=%s; git status --short"), "first");
  EXPECT_EQ(output_of("git log --format=%s; git status --short; ls -A", in_a_copy),
            "first\n.git\n.gitignore");
  // Another tree that claims the same folder gets no git, and keeps its ignored files to itself.
  sh("cp -a . ../claimant; rm ../claimant/.git; ln -s ../store ../claimant/.git", workspace);
  EXPECT_EQ(output_of("ls -A", in_a_copy + Argv{"-w", root / "claimant"}), ".gitignore");
}

TEST_P(EachEngine, AReftableWorktreeHasItsOwnHeadAndNoToken) {
  NEEDS(see_host_files);
  USE_NEWER_GIT();
  sh("git init -q -b main --ref-format=reftable; git commit -q --allow-empty -m first\n"
     "git worktree add -q -b side ../linked; cd ../linked\n"
     "GIT_REFLOG_ACTION='pull https://dummy-token@example.invalid' git commit -q --allow-empty -m "
     "second",
     workspace);
  for (const char* mode : {"read-only", "scratch"}) {
    EXPECT_EQ(
        output_of("git branch --show-current; git log --format=%s; git status --short\n"
                  "git reflog --all 2>&1",
                  {"--mode", mode, "-w", root / "linked", "--toolchain", fs::canonical(newer_git)}),
        "side\nsecond\nfirst")
        << mode;
  }
}

}  // namespace
}  // namespace cordon::test
