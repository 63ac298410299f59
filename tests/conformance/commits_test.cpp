// Commits, branches and stashes that were made in a copy.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

/// Returns the id of a sandbox that has closed.
std::string after_work(const std::function<Ran(const Argv&)>& cordon, const std::string& script) {
  std::string id(trim(cordon({"open", "--mode", "scratch"}).out));
  const Ran ran = cordon({"run", "--in", id, "-c", "set -e; " + script});
  EXPECT_EQ(ran.status, 0) << ran;
  const Ran closed = cordon({"close", id});
  EXPECT_EQ(closed.status, 0) << closed;
  return id;
}

TEST_P(Core, ABranchGetsTheCommitsAndTheRestAndNoFileOrHookIsTouched) {
  write("file", "first\n");
  commit();
  for (const char* hook : {"reference-transaction", "post-commit", "post-checkout"})
    write(cat(".git/hooks/", hook),
          cat("#!/bin/sh\ntouch ", root, "/hook-ran 2> /dev/null; true\n"), 0755);
  const auto run = [this](const Argv& arguments) { return cordon(arguments); };
  const std::string id =
      after_work(run,
                 "for n in 1 2; do echo stash $n > file; git stash -q; done; "
                 "git checkout -qb side; echo side > file; git commit -qam side; git tag -am tag "
                 "v1; git checkout -q main; "
                 "echo work > file; git commit -qam work; git gc -q; echo rest > new");
  EXPECT_EQ(cordon({"ps", "--json"}).json()["kept"].items().at(0)["refs"].text(), "5");
  for (const char* name : {"main", "a..b", "-x"})
    EXPECT_EQ(cordon({"apply", id, cat("--branch=", name)}).status, 125) << name;
  const Ran applied = cordon({"apply", id, "--branch", "taken"});
  EXPECT_EQ(applied.status, 0) << applied;
  EXPECT_FALSE(fs::exists(root / "hook-ran"));
  EXPECT_EQ(sh("git fsck --strict --no-dangling; git status --short --branch; cat file", workspace),
            "## main\nfirst");
  EXPECT_EQ(sh(cat("r=refs/cordon/", id,
                   "; git show taken:new taken~:file $r/heads/side:file $r/tags/v1:file "
                   "$r/stash:file $r/stash-1:file"),
               workspace),
            "rest\nwork\nside\nside\nstash 2\nstash 1");
  EXPECT_TRUE(cordon({"ps", "--json"}).json()["kept"].items().empty());
}

TEST_P(AnyEngine, ABranchEndsWithTheFilesOfTheCopyAndHasItsLfsContent) {
  NEEDS(see_host_files);  // For Git LFS.
  write("file", "first\n");
  sh("git init -q -b main; git lfs install --local; git lfs track '*.bin'", workspace);
  commit();
  const auto run = [this](const Argv& arguments) { return cordon(arguments); };
  const std::string id =
      after_work(run,
                 "echo bad > file; touch debug; echo precious > a.bin; git add .; git commit -qm "
                 "work; echo first > file; rm debug; git worktree add -q --detach /tmp/tree; cd "
                 "/tmp/tree; git commit -qm aside --allow-empty");
  const Ran applied = cordon({"apply", id, "--branch", "taken"});
  EXPECT_EQ(applied.status, 0) << applied;
  EXPECT_EQ(sh("git checkout -q taken; cat *", workspace), "precious\nfirst");
  EXPECT_FALSE(fs::exists(workspace / "debug"));
  EXPECT_EQ(sh(cat("git log -1 --format=%s refs/cordon/", id, "/worktrees/tree"), workspace),
            "aside");
}

TEST_P(AnyEngine, CommitsOutliveTheirWorktreeAndARenamedBranch) {
  write("file", "first\n");
  commit();
  sh("git worktree add -q ../tree", workspace);
  const std::string id = detach({"open", "--mode", "scratch", "-w", root / "tree"});
  output_of("git checkout -qb fix; echo work > file; git commit -qam work", {"--in", id});
  EXPECT_EQ(cordon({"apply", id, "--branch", "one"}).status, 0);
  output_of("git branch -m fix/more; echo more > new", {"--in", id});
  cordon({"close", id});
  sh("git worktree remove ../tree", workspace);
  const Ran applied = cordon({"apply", id, "--branch", "two"});
  EXPECT_EQ(applied.status, 0) << applied;
  EXPECT_EQ(sh("git show two:file two:new", workspace), "work\nmore");
}

TEST_P(AnyEngine, AnObjectThatGitWouldNotFetchIsRefused) {
  write("file", "first\n");
  commit();
  const auto run = [this](const Argv& arguments) { return cordon(arguments); };
  const std::string id = after_work(
      run,
      "tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:file) | git mktree); "
      "git branch bad $(git commit-tree -m bad $tree)");
  const Ran applied = cordon({"apply", id, "--branch", "taken"});
  EXPECT_TRUE(has(applied.err, "git refuses the copy's commits"));
  EXPECT_EQ(sh("git for-each-ref --format='%(refname)'", workspace), "refs/heads/main");
}

TEST_P(AnyEngine, CommitsComeBackToEachLayoutOfARepository) {
  write("file", "first\n");
  commit();
  write("file", "second\n");
  commit();
  const std::string origin = "file://" + workspace.native();
  sh(cat("git config uploadpack.allowFilter true; git worktree add -q ../linked; cd ..; git clone "
         "-q --depth 1 ",
         origin, " shallow; git clone -q --filter=blob:none ", origin,
         " partial; git clone -q --shared ", workspace,
         " shared; "
         "git init -q --object-format=sha256 sha256; git init -q empty; git clone -q ",
         origin,
         " outer; cd outer; "
         "git -c protocol.file.allow=always submodule -q add ",
         origin, " inner"),
     workspace);
  const auto run = [this](const Argv& arguments) { return cordon(arguments); };
  const std::string work = "echo work > made; git add made; git commit -qm work made";
  for (const char* name : {"linked", "shallow", "partial", "shared", "sha256", "empty", "outer"}) {
    SCOPED_TRACE(name);
    workspace = root / name;
    const std::string id =
        after_work(run, cat(work, "; [ ! -d inner ] || { cd inner; ", work, "; }"));
    const Ran applied = cordon({"apply", id, "--branch", "taken"});
    EXPECT_EQ(applied.status, 0) << applied;
    EXPECT_EQ(sh("git show taken:made", workspace), "work");
    if (fs::exists(workspace / "inner")) {
      EXPECT_EQ(sh("git log -1 --format=%s --glob=refs/cordon", workspace / "inner"), "work");
    }
  }
}

}  // namespace
}  // namespace cordon::test
