// Promise 5, as far as git goes: it works inside, and gives the repository no way out.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

constexpr std::array container_modes{"read-only", "scratch", "workspace-write"};

void add_submodule(const fs::path& workspace) {
  sh("git init -q ../library; echo code > ../library/code; git -C ../library add .; git -C "
     "../library commit -qm library\n"
     "git -c protocol.file.allow=always submodule -q add ../library deps/library; git commit -qm "
     "submodule",
     workspace);
}

TEST_P(EachEngine, GitWorksInSubmodulesAndLinkedWorktrees) {
  NEEDS(see_host_files);
  commit();
  add_submodule(workspace);
  sh("git worktree add -q -b side ../linked; cd ../linked; git -c protocol.file.allow=always "
     "submodule -q update --init\n"
     "touch new; git add new",
     workspace);
  const std::string ask =
      "git branch --show-current; git status --short; git -C deps/library log --format=%s; cat "
      "deps/library/code";
  for (const char* mode : container_modes) {
    EXPECT_EQ(output_of(ask, {"--mode", mode}), "main\nlibrary\ncode") << mode;
    EXPECT_EQ(output_of(ask, {"--mode", mode, "-w", root / "linked"}),
              "side\nA  new\nlibrary\ncode")
        << mode;
    EXPECT_EQ(output_of("git status --short; git log --format=%s",
                        {"--mode", mode, "-w", workspace / "deps/library"}),
              "library")
        << mode;
  }
}

TEST_P(Core, GitWorksUnderAnotherUid) {
  write("file", "");
  commit();
  EXPECT_EQ(output_of("git status --short; git ls-files", {"--user", "4242:4242"}), "file");
}

TEST_P(EachEngine, AForgedGitPointerExposesNothing) {
  NEEDS(see_host_files);
  sh("git init -q private; cd private; echo dummy-secret > file; git add .; git commit -qm "
     "dummy-secret\n"
     "git worktree add -q ../theirs",
     root);
  const std::string other = root / "private/.git";
  for (const std::string& forge :
       {"echo 'gitdir: " + other + "' > .git",
        "echo 'gitdir: " + other + "/worktrees/theirs' > .git", "ln -s " + other + " .git",
        cat("mkdir fake; cp ", other, "/HEAD fake; echo ", other,
            " > fake/commondir; echo $PWD/.git > fake/gitdir; echo 'gitdir: fake' > .git"),
        "git init -q; mkdir sub; echo 'gitdir: " + other + "' > sub/.git"}) {
    sh("find . -mindepth 1 -delete; " + forge, workspace);
    for (const char* mode : {"read-only", "scratch"}) {
      EXPECT_EQ(output_of("git log 2>/dev/null; git -C sub log 2>/dev/null; grep -rs dummy-secret "
                          ". /.cordon/git; true",
                          {"--mode", mode}),
                "")
          << forge << " in " << mode;
    }
  }
}

TEST_P(Core, WorkspaceWriteKeepsGitAndTheConfigReadOnly) {
  NEEDS(see_host_files);
  write(".cordon.yml", "# one\n");
  write(".cordon.yaml", "# two\n");
  commit();
  add_submodule(workspace);
  sh("git init -q nested", workspace);
  EXPECT_EQ(output_of("for f in .git/hooks/pre-commit .git/config .git/modules/deps/library/config "
                      "deps/library/.git "
                      "nested/.git/config .cordon.yml .cordon.yaml deps/library/code; do (echo >> "
                      "$f) 2>/dev/null && echo $f; done\n"
                      "for f in .git .cordon.yml deps/library/.git; do mv $f moved 2>/dev/null && "
                      "echo $f; done; true",
                      {"--mode", "workspace-write"}),
            "deps/library/code");
  const document::Value swapped =
      result_of("mv deps old; mkdir -p deps/library/.git", {"--mode", "workspace-write"});
  EXPECT_TRUE(has(document::serialize(swapped["warnings"]), "replaced 'deps/library/.git'"));
}

TEST_P(AnyEngine, CreatingGitOrTheConfigAtTheRootWarns) {
  NEEDS(see_host_files);
  const Argv mode{"--mode", "workspace-write"};
  EXPECT_TRUE(lacks(document::serialize(result_of("true", mode)["warnings"]), "created"));
  EXPECT_TRUE(fs::is_empty(workspace));
  const std::string warnings =
      document::serialize(result_of("git init -q; touch .cordon.yaml", mode)["warnings"]);
  EXPECT_TRUE(has(warnings, "created '.git'"));
  EXPECT_TRUE(has(warnings, "created '.cordon.yaml'"));
}

TEST_P(EachEngine, NoCredentialOfAGitConfigIsVisible) {
  NEEDS(see_host_files);
  commit();
  add_submodule(workspace);
  sh(R"(git remote add origin https://user:dummy-token@example.invalid/r.git
        git config http.https://example.invalid/.extraheader 'AUTHORIZATION: basic dummy-token'
        git config url.https://dummy-token@example.invalid/.insteadOf git@example.invalid:
        git config include.path more; git config -f .git/more http.extraHeader dummy-token
        git config extensions.worktreeConfig true; git config --worktree http.extraheader dummy-token
        git -C deps/library config http.extraheader dummy-token
        git init -q second; git -C second config http.extraheader dummy-token
        git worktree add -q ../linked
        export GIT_REFLOG_ACTION='pull https://user:dummy-token@example.invalid/r.git'
        for r in . ../linked deps/library; do git -C $r commit -q --allow-empty -m logged; done
        seq -f 'create refs/remotes/r/%g HEAD' 30 | git update-ref -m "$GIT_REFLOG_ACTION" --stdin
        echo 'https://example.invalid/r?private_token=dummy-token' > .git/FETCH_HEAD)",
     workspace);
  for (const char* mode : container_modes) {
    for (const fs::path& folder : {workspace, root / "linked"}) {
      EXPECT_EQ(output_of("grep -rs dummy-token . /.cordon/git; git config remote.origin.url",
                          {"--mode", mode, "-w", folder}),
                "https://example.invalid/r.git")
          << mode << " " << folder;
    }
  }
  EXPECT_EQ(output_of("git reflog -1 --format=%gs"), "pull https://example.invalid/r.git: logged");
  EXPECT_TRUE(has(read_file(workspace / ".git/config"), "dummy-token"));
}

TEST_P(AnyEngine, GitOnTheHostRunsNoProgramOfTheRepository) {
  write("file", "");
  commit();
  sh(cat("git config core.fsmonitor ", script("monitor", cat("touch ", root / "marker"))),
     workspace);
  EXPECT_EQ(output_of("ls", {"--mode", "scratch", "--hide", "other"}), "file");
  EXPECT_FALSE(fs::exists(root / "marker"));
  sh("git ls-files --others --cached", workspace);
  EXPECT_TRUE(fs::exists(root / "marker")) << "the trap does not work";
}

}  // namespace
}  // namespace cordon::test
