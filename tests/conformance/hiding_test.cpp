// What is hidden stays hidden, whatever an earlier command or the host does to the tree.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

const Argv writing{"--mode", "workspace-write"};

TEST_P(Core, HiddenPathsAreNotSeen) {
  NEEDS(see_host_files);
  write("tracked.pem", "dummy secret");
  write("kept", "kept");
  commit();
  write("deep/.env", "dummy secret");
  write("secrets/key", "dummy secret");
  for (const char* mode : {"read-only", "scratch", "workspace-write"}) {
    const document::Value result =
        result_of("cat kept tracked.pem deep/.env secrets/key",
                  {"--mode", mode, "--hide", "*.pem", "--hide", ".env", "--hide", "secrets/"});
    EXPECT_EQ(result["stdout"]["text"].text(), "kept") << mode;
    EXPECT_TRUE(
        has(document::serialize(result["warnings"]), "'tracked.pem' is hidden but tracked"));
  }
  EXPECT_EQ(read_file(workspace / "deep/.env"), "dummy secret");
}

TEST_P(EachEngine, CordonsOwnFoldersAreHiddenInAWiderWorkspace) {
  NEEDS(see_host_files);
  write_operator_config("max_mode: workspace-write\n");
  const document::Value result =
      result_of("cd ..; mv config moved; ls config/cordon; echo > config/cordon/config.yml",
                writing + Argv{"-w", root});
  EXPECT_EQ(brief(result) + result["stdout"]["text"].text(), "exited 2");
  EXPECT_EQ(read_file(root / "config/cordon/config.yml"), "max_mode: workspace-write\n");
}

TEST_P(EachEngine, OneRunCannotUncoverAPathForTheNext) {
  NEEDS(see_host_files);
  const Argv options = writing + Argv{"--hide", ".env", "--hide", "/settings/key"};
  write("settings/key", "dummy-secret");
  for (const char* folder : {"a", "b", "c", "d"}) write(cat(folder, "/inner/.env"), "dummy-secret");
  output_of(
      "mv settings moved; touch HEAD; mv a objects; mkdir -p e/.git; touch e/.git/HEAD; mv b "
      "e/.git/logs\n"
      "chmod 311 c; chmod 600 d",
      options);
  EXPECT_EQ(output_of("chmod 755 c d; cat c/inner/.env; grep -r dummy-secret .; true", options),
            "");
  sh("chmod 755 c d", workspace);
  EXPECT_EQ(read_file(workspace / "settings/key"), "dummy-secret");

  output_of("chmod 311 .", options);
  EXPECT_EQ(result_of("cat settings/key", options)["stdout"]["text"].text(), "");
  fs::permissions(workspace, fs::perms::owner_all);
}

TEST_P(EachEngine, ASandboxEndsWhenTheHostReplacesAHiddenFile) {
  NEEDS(see_host_files);
  const auto save = [&] { sh("echo dummy-secret > new; mv new .env", workspace); };
  save();
  const std::string id = detach({"open", "--hide", ".env"});
  EXPECT_EQ(output_of("cat .env", {"--in", id}), "");
  save();
  EXPECT_EQ(brief(result_of("cat .env", {"--in", id})), "not_started not-enforced");
  EXPECT_TRUE(eventually([] { return containers().empty(); }));

  Running running = start_cordon({"run", "--hide", ".env", "-c", "echo began; sleep 100"});
  EXPECT_EQ(running.read_line(), "began");
  save();
  const Ran ran = running.finish();
  EXPECT_EQ(ran.status, 125);
  EXPECT_TRUE(has(ran.err, "the host replaced"));
}

TEST_P(EachEngine, AWorktreeShowsOnlyGitsOwnFilesOfItsRepository) {
  write("file", "");
  commit();
  sh("git clone -q --bare . ../bare; cd ../bare; git worktree add -q one; git worktree add -q "
     "two\n"
     "echo dummy-secret | tee .env one/.env two/notes",
     workspace);
  const Argv options{"-w", root / "bare/one", "--hide", ".env"};
  EXPECT_EQ(output_of("git ls-files; grep -r dummy-secret . /.cordon/git; true", options), "file");
  EXPECT_EQ(output_of("ls /.cordon/git 2> /dev/null; true", options + Argv{"--hide", ".git"}), "");
}

TEST_P(EachEngine, HidingReachesIntoAMountedNodeModules) {
  write(".gitignore", "node_modules\n");
  write(
      ".cordon.yml",
      profile("['cat node_modules/a/kept node_modules/*/key.pem node_modules/b/c secret; true']"));
  commit();
  write("node_modules/a/kept", "kept");
  for (const char* name : {"node_modules/a/key.pem", "node_modules/b/c", "secret"})
    write(name, "dummy secret");
  const document::Value verdict =
      verdict_of({"--hide", "*.pem", "--hide", "node_modules/b", "--hide", workspace / "secret"});
  EXPECT_EQ(verdict["commands"].items().at(0)["stdout"]["text"].text(), "kept");
}

TEST_P(Core, PathsWithOddNamesAreHidden) {
  NEEDS(see_host_files);
  sh(R"sh(for name in 'caf\351' 'a\tb' 'a\r\nb'; do
            name=$(printf "$name"); mkdir -p "$name/secrets"
            echo dummy-secret | tee "$name.pem" "$name/secrets/key"; echo kept > "$name/kept"
          done)sh",
     workspace);
  const std::string before = sh("find . | sort", workspace);
  for (const char* mode : {"read-only", "workspace-write"}) {
    EXPECT_EQ(output_of("cat *.pem */secrets/key */kept; true",
                        {"--mode", mode, "--hide", "secrets", "--hide", "*.pem"}),
              "kept\nkept\nkept")
        << mode;
  }
  EXPECT_EQ(sh("find . | sort", workspace), before);
}

TEST_P(EachEngine, HidingALinkHidesItsTargetAlsoOnceACommandHasRemovedIt) {
  NEEDS(see_host_files);
  write("conf/live", "dummy-secret");
  fs::create_symlink("conf/live", workspace / ".env");
  const Argv hide{"--hide", ".env"};
  const document::Value first =
      result_of("cat .env conf/live; rm .env; mv conf moved", writing + hide);
  EXPECT_EQ(first["stdout"]["text"].text(), "");
  EXPECT_TRUE(has(document::serialize(first["warnings"]), "'conf/live' is hidden too"));
  EXPECT_EQ(output_of("find .", hide + Argv{"--mode", "scratch"}), ".\n./conf");
}

TEST_P(AnyEngine, APatternMayBeGivenFromTheCallersFolder) {
  NEEDS(see_host_files);
  write("[id]/kept", "kept");
  commit();
  write("[id]/b.pem", "dummy-secret");
  const Ran ran =
      cordon({"run", "--hide", "./b.pem", "--hide", "./none", "--", "cat", "b.pem", "kept"},
             {.cwd = workspace / "[id]"});
  EXPECT_EQ(ran.out, "kept");
  EXPECT_TRUE(has(ran.err, "'./none' hides nothing"));
  EXPECT_TRUE(lacks(ran.err, "b.pem"));
}

TEST_P(EachEngine, ACommandCannotChangeOrCreateTheOperatorsConfig) {
  NEEDS(see_host_files);
  const std::string plant =
      "mv config moved; mkdir -p config/cordon; echo 'network: host' > config/cordon/config.yml";
  EXPECT_EQ(brief(result_of("cd /workspace; " + plant, writing + Argv{"-w", root})), "exited 2");
  EXPECT_EQ(brief(result_of("cd /all; " + plant, {"--mount-rw", cat(root, ":/all")})), "exited 2");
  EXPECT_TRUE(fs::is_empty(root / "config/cordon"));

  write("dotfiles/cordon.yml", "pids: 100\n");
  write("ci/c.yml", "# checks\n");
  fs::create_symlink(workspace / "dotfiles/cordon.yml", root / "config/cordon/config.yml");
  fs::create_symlink("ci/c.yml", workspace / ".cordon.yml");
  EXPECT_EQ(output_of("for f in dotfiles/cordon.yml ci/c.yml; do echo 'network: host' > $f\n"
                      "rm $f; mv ${f%/*} moved; cat $f; done; touch dotfiles/new ci/new",
                      writing),
            "pids: 100\n# checks");
}

}  // namespace
}  // namespace cordon::test
