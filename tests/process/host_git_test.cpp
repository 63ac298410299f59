// Git on the host: what it is asked to do there, and that the repository cannot steer it.
#include "git/checkout.hpp"
#include "support/newer_git.hpp"
#include "verify/changes.hpp"

namespace cordon::test {
namespace {

class HostGit : public HostMode {
 protected:
  void add_library() const {
    sh("git init -q ../library; echo old > ../library/code; git -C ../library add .\n"
       "git -C ../library commit -qm library\n"
       "git -c protocol.file.allow=always submodule -q add ../library deps/library\n"
       "git commit -qm submodule",
       workspace);
  }
  void check_out(const std::string& commit, const std::string& folder) const {
    git::check_out(git::open_root(workspace).value(), commit, root / folder, {});
  }
  std::string changed(const std::string& base) const {
    return join(verification::find_changes(policy, base, {}).production_files, " ");
  }
};

TEST_F(HostGit, ACheckoutHasTheCommitsFilesSubmodulesAndHistory) {
  write("file", "old\n");
  write(".gitattributes", "file filter=trap\n");
  commit();
  add_library();
  sh("git tag v1; echo new | tee file deps/library/code; git -C deps/library commit -qam newer\n"
     "git commit -qam newer",
     workspace);
  const std::string trap = script("trap", cat("touch ", root / "marker"));
  sh(cat("git config filter.trap.smudge ", trap, "; cp ", trap, " .git/hooks/post-index-change"),
     workspace);
  const std::string state = "find . -printf '%p %C@\\n' | sort";
  const std::string before = sh(state, workspace);
  const std::string ask =
      "cat file deps/library/code; git status --short; git describe --tags; git log --format=%s\n"
      "git -C deps/library log --format=%s";

  check_out("HEAD~", "base");
  EXPECT_EQ(sh(ask, root / "base"), "old\nold\nv1\nsubmodule\nchange\nlibrary");
  EXPECT_EQ(sh(state, workspace), before);
  EXPECT_FALSE(fs::exists(root / "marker"));

  sh("git rm -q deps/library", workspace);
  check_out("v1", "removed");
  EXPECT_EQ(sh(ask, root / "removed"), sh(ask, root / "base"));
  sh("rm -rf .git/modules", workspace);
  check_out("v1", "without");
  EXPECT_TRUE(fs::is_empty(root / "without/deps/library"));
  EXPECT_TRUE(has(refusal_of([&] { check_out("nothing", "none"); }), "not a commit"));
}

TEST_F(HostGit, NoHookInTheRepositorysConfigRuns) {
  USE_NEWER_GIT();
  write("file", "");
  commit();
  add_library();
  write_file(root / "hook", cat("[hook \"x\"]\nevent = post-index-change\ncommand = ",
                                script("trap", cat("touch ", root / "marker")), "\n"));
  const std::string hook = root / "hook";
  for (const std::string& plant :
       {cat("cat ", hook, " >> .git/config"),
        cat("cat ", hook, " >> .git/modules/deps/library/config"),
        cat("git config includeIf.onbranch:main.path ", hook),
        cat("git config extensions.worktreeConfig true; cp ", hook, " .git/config.worktree")}) {
    sh(cat("cp -a .git ../saved; ", plant, "; touch -d yesterday file deps/library/code"),
       workspace);
    EXPECT_EQ(changed("HEAD"), "") << plant;
    check_out("HEAD", host::new_id());
    EXPECT_FALSE(fs::exists(root / "marker")) << plant;
    sh("git -c core.hooksPath=/dev/null status; git -C deps/library status", workspace);
    EXPECT_TRUE(fs::remove(root / "marker")) << "the trap does not work: " << plant;
    sh("rm -rf .git; mv ../saved .git; touch file deps/library/code", workspace);
  }
}

TEST_F(HostGit, TheRepositorysHarmlessSettingsStillApply) {
  write("tool", "");
  commit();
  write_file(root / "ignored", "*.log\n");
  sh("git branch up; git branch -q -u up; git config core.fileMode false; chmod +x tool\n"
     "git config includeIf.onbranch:main.path more; touch a.log a.tmp new\n"
     "git config -f .git/more core.excludesFile $PWD/../ignored; echo '*.tmp' > .git/info/exclude",
     workspace);
  EXPECT_EQ(changed("@{upstream}"), "new");
  EXPECT_EQ(changed("main@{0}"), "new");
  sh("echo '[broken' >> .git/config", workspace);
  EXPECT_TRUE(has(refusal_of([&] { changed("HEAD"); }), "cannot be understood"));
}

}  // namespace
}  // namespace cordon::test
