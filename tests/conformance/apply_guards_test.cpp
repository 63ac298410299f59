// Where nothing that comes out of a sandbox is written, by apply or by cp.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, ApplyWritesNothingThatIsGuarded) {
  write(".env", "secret\n");
  write("package.json", "{}");
  write("node_modules/p/index.js", "stock\n");
  write(".gitignore", "/node_modules\n");
  write("ci/c.yml", profile("[ls]"));
  fs::create_symlink("ci/c.yml", workspace / ".cordon.yml");
  commit();
  ::setenv("XDG_CONFIG_HOME", (workspace / "dotfiles").c_str(), 1);
  const std::string id =
      detach({"open", "--mode", "scratch", "--hide", ".env", "--image", policy().default_image});
  output_of(
      "set -e; mkdir -p sub/.git sub/.GIT sub/node_modules dotfiles/cordon; "
      "for f in .git/hooks/post-commit sub/.git/config sub/.GIT/config .env sub/.env ci/c.yml "
      "node_modules/p/index.js sub/node_modules/x dotfiles/cordon/config.yml .cordon.yaml tool; "
      "do echo changed > $f; done; chmod 6777 tool",
      {"--in", id});
  const Ran applied = cordon({"apply", id});
  EXPECT_EQ(applied.out, "tool\n");
  EXPECT_TRUE(has(applied.err, "'ci/c.yml' is not applied"));
  // Rootless Podman keeps a lock for its networks in the config folder.
  EXPECT_EQ(sh("stat -c %a tool; git status --short ':!dotfiles/cni'; "
               "cat .env node_modules/p/index.js",
               workspace),
            "755\n?? tool\nsecret\nstock");
  EXPECT_FALSE(fs::exists(workspace / ".git/hooks/post-commit") || fs::exists(workspace / "sub"));
  EXPECT_EQ(cordon({"apply", id, "ci"}).out, "");
  EXPECT_EQ(cordon({"apply", id, ".env"}).status, 125);
  EXPECT_EQ(value_or_throw(apply_from(id, {.paths = {"ci/c.yml"}})).withheld, Argv{"ci/c.yml"});
  EXPECT_EQ(cordon({"apply", id, "ci/c.yml"}).out, "ci/c.yml\n");
  cordon({"close", id});
}

TEST_P(AnyEngine, ApplyWritesThroughNoLink) {
  write_file(root / "outside/file", "outside\n");
  write("folder/file", "inside\n");
  fs::create_symlink(root / "outside", workspace / "was-link");
  Sandbox sandbox = value_or_throw(Sandbox::open(policy(Mode::scratch)));
  const auto apply_after = [&](const std::string& script) {
    EXPECT_EQ(brief(sandbox.run(shell(script))), "exited 0");
    return value_or_throw(sandbox.apply());
  };
  EXPECT_EQ(apply_after(cat("rm was-link; mkdir was-link; echo x > was-link/file; ln -s ", root,
                            "/outside own"))
                .written,
            (Argv{"own", "was-link", "was-link/file"}));
  EXPECT_EQ(apply_after("rm own; mkdir own; echo x > own/file").written, (Argv{"own", "own/file"}));
  fs::remove_all(workspace / "folder");
  fs::create_symlink(root / "outside", workspace / "folder");
  EXPECT_EQ(apply_after("echo x | tee folder/file folder/new").conflicts,
            (Argv{"folder/file", "folder/new"}));
  EXPECT_EQ(sh("ls; cat file", root / "outside"), "file\noutside");
}

TEST_P(AnyEngine, AnApplyThatFailsHalfWayLeavesTheTreeAsItWas) {
  NEEDS(act_as_root);
  for (const char* name : {"a", "gone", "z/file"}) write(name, "old\n");
  const std::string id = detach({"open", "--mode", "scratch"});
  output_of("rm gone; mkdir b; echo new | tee a b/new z/file", {"--in", id});
  const Ran failed =
      run_program({"unshare", "-m", "sh", "-c", R"(mount -o bind,ro z z && exec "$0" apply "$1")",
                   cordon_path(), id},
                  in_workspace());
  EXPECT_EQ(failed.status, 125);
  EXPECT_TRUE(has(failed.err, "nothing was written"));
  EXPECT_EQ(sh("ls -A; cat a gone z/file", workspace), "a\ngone\nz\nold\nold\nold");
  EXPECT_EQ(cordon({"apply", id}).out, "a\nb/new\ngone\nz/file\n");
  cordon({"close", id});
}

TEST_P(EachEngine, CpGoesBothWaysUnderTheSameGuards) {
  write(".env", "secret\n");
  write_file(root / "data/deep/tool", std::string(3U << 20U, 'x'), 0755);
  const std::string id = detach({"open", "--mode", "scratch", "--hide", ".env"});
  EXPECT_EQ(cordon({"cp", root / "data", id + ":/tmp"}).status, 0);
  EXPECT_EQ(cordon({"cp", root / "data/deep/tool", id + ":renamed"}).status, 0);
  EXPECT_TRUE(has(cordon({"cp", ".env", id + ":/tmp"}).err, "hidden"));
  output_of(
      "set -e; cmp renamed /tmp/data/deep/tool; cd /tmp/data; chmod u+s deep/tool; mkdir .git; "
      "touch .git/config .cordon.yml .env; ln -s /etc/passwd link",
      {"--in", id});
  const Ran out = cordon({"cp", id + ":/tmp/data", "out"});
  EXPECT_TRUE(has(out.err, "is a link"));
  EXPECT_EQ(sh("find out | sort; stat -c '%a %s' out/deep/tool", workspace),
            "out\nout/deep\nout/deep/tool\n755 3145728");
  fs::create_symlink(root / "data", workspace / "link");
  for (const char* target : {".env", "link/x", "link", "node_modules"})
    EXPECT_EQ(cordon({"cp", id + ":renamed", target}).status, 125) << target;
  EXPECT_TRUE(has(cordon({"cp", id + ":absent", "x"}).err, "absent"));
  EXPECT_EQ(sh("ls data; cat project/.env", root), "deep\nsecret");
  cordon({"close", id});
}

}  // namespace
}  // namespace cordon::test
