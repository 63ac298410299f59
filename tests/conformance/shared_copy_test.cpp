// A large tree lies in the store below an overlay, and behaves as a plain copy of it does.
#include <csignal>

#include "base/host/environment.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

const Argv as_scratch{"--mode", "scratch"};
constexpr const char* kind_of_workspace = "stat -f -c %T .";

/// A repository and its packages, each with enough files to be shared. All times are old.
void write_large_project(const fs::path& folder) {
  sh(R"(printf 'node_modules\nbuild\n' > .gitignore; echo '{}' > package.json
    for top in src node_modules; do
      for a in a b c; do for b in d e; do
        mkdir -p $top/$a/$b/f; for n in 1 2 f/3; do echo "$top $a $b $n" > $top/$a/$b/$n; done
      done; ln -s d/1 $top/$a/link; done
      mkdir $top/filler; (cd $top/filler; seq 600 | xargs touch)
    done
    chmod 755 src/a/d/1; chmod 444 src/b/d/1; mkdir node_modules/empty; chmod 555 node_modules/c/e
    find . -exec touch -h -d 2001-01-01 {} +
    git init -q; git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm one)",
     folder);
}

class Shared : public EachEngine {
 protected:
  void SetUp() override {
    NEEDS(see_host_files);
    write_large_project(workspace);
  }
  void TearDown() override {
    EachEngine::TearDown();
    sh("chmod -R u+rwx .", root);
  }

  std::string inside(const std::string& script, const Argv& options = {}) const {
    const Ran ran = cordon(Argv{"run"} + as_scratch + options + Argv{"-c", script}, own_cache);
    EXPECT_EQ(ran.status, 0) << ran;
    return std::string(trim(ran.out));
  }
  /// The stored folders that stand for the workspace, a line each.
  std::string stored() const { return sh("ls -d $PWD/cache/cordon/store/*/files/workspace", root); }

  const Setting own_cache{.env = {{"XDG_CACHE_HOME", root / "cache"}}};
  /// No engine can name this one in an overlay's options.
  const Setting odd_cache{.env = {{"XDG_CACHE_HOME", root / "ca:che"}}};
};
INSTANTIATE_TEST_SUITE_P(On, Shared, testing::Values(engine_under_test()), name_of_engine);

TEST_P(Shared, RandomOperationsGiveTheSameResultsAndDiffAsInACopy) {
  write_file(root / "tools/random_files.py",
             read_file(fs::path(cordon_path()).replace_filename("random_files.py")));
  sh("chmod -R a+rX tools", root);
  const int seeds = std::stoi(host::variable("GTEST_SEEDS").value_or("3"));
  for (int seed = 1; seed <= seeds; ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    const auto run = [&](const Setting& setting, bool is_overlay) {
      const Ran ran =
          cordon(Argv{"run", "--patch", root / "patch", "--mount", cat(root / "tools", ":/tools")} +
                     as_scratch +
                     Argv{"-c", cat(kind_of_workspace, " >&2; python3 /tools/random_files.py ",
                                    seed, " 150 && git status --porcelain")},
                 setting);
      EXPECT_EQ(ran.status, 0) << ran;
      EXPECT_EQ(contains(ran.err, "overlay"), is_overlay) << ran.err;
      return ran.out + read_file(root / "patch");
    };
    const std::string in_overlay = run(own_cache, true);
    EXPECT_EQ(in_overlay, run(odd_cache, false));
    EXPECT_TRUE(has(in_overlay, "diff --git"));
    // The next round starts from a tree that differs from the stored one in all those ways.
    sh(cat("python3 ../tools/random_files.py ", 100 + seed, " 15"), workspace);
  }
}

TEST_P(Shared, NoRunSeesAnotherRunsWritesOrALaterEditOnTheHost) {
  const std::string id(trim(cordon(Argv{"open"} + as_scratch, own_cache).out));
  const std::string before = sh("find . -printf '%p %s %m %T@\\n' | sort", stored());
  inside("echo x > src/a/d/1; rm -r node_modules/a .git/objects; mv node_modules/b src/b/moved");
  EXPECT_EQ(sh("find . -printf '%p %s %m %T@\\n' | sort", stored()), before);

  // So much that the run after the next makes another shared copy.
  sh("echo edited > src/a/d/1; rm -r node_modules/b; head -c 60M /dev/zero > src/large", workspace);
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(inside("cat src/a/d/1; ls node_modules | xargs"), "edited\na c empty filler");
  EXPECT_EQ(split(stored(), '\n').size(), 2U);
  EXPECT_EQ(cordon({"run", "--in", id, "-c", "cat src/a/d/1 node_modules/b/d/1"}).out,
            "src a d 1\nnode_modules b d 1\n");
  EXPECT_EQ(cordon({"diff", id}).out, "");
  EXPECT_EQ(cordon({"close", id}).status, 0);
}

TEST_P(Shared, OnlyWhatHasChangedIsStoredAgain) {
  EXPECT_EQ(inside(kind_of_workspace), "overlayfs");
  const auto stamp = [&] { return sh("stat -c '%i %w' node_modules/a/d/1", stored()); };
  const std::string first = stamp();
  sh("rm -r node_modules/filler node_modules/b; mkdir node_modules/new; cd node_modules/new;"
     "seq 600 | xargs touch",
     workspace);
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(inside("ls node_modules | xargs; ls node_modules/new | wc -l"), "a c empty new\n600");
  EXPECT_EQ(sh("ls node_modules | xargs", stored()), "a c empty new");
  EXPECT_EQ(stamp(), first);
}

TEST_P(Shared, WhatBecomesHiddenOrSecretIsGoneAndNoCredentialIsStored) {
  sh("echo A=1 > .env; echo x > notes; git add .env;"
     "git remote add origin https://user:hunter2@example.invalid/r",
     workspace);
  EXPECT_EQ(inside("cat .env notes; grep -c hunter2 .git/config || true"), "A=1\nx\n0");
  EXPECT_EQ(sh("grep -rl hunter2 cache || true", root), "");
  sh("git rm -q --cached .env; echo notes >> .git/info/exclude", workspace);
  EXPECT_EQ(inside("ls -A | xargs"), ".git .gitignore node_modules package.json src");
  EXPECT_EQ(inside("ls src node_modules | xargs", {"--hide", "a"}),
            "node_modules: b c empty filler src: b c filler");
}

TEST_P(Shared, ForksOfOneCheckpointShareItAndKeepItsChanges) {
  const auto in = [&](const std::string& id, const std::string& script) {
    return cordon({"run", "--in", id, "-c", script}).out;
  };
  const std::string id(trim(cordon(Argv{"open"} + as_scratch, own_cache).out));
  in(id, "mv src/a src/z; echo 1 > node_modules/b/d/1; rm -r node_modules/a; echo 2 > ~/note");
  ASSERT_EQ(cordon({"checkpoint", id, "one"}, own_cache).status, 0);
  for (int round = 0; round < 2; ++round) {
    const std::string fork(trim(cordon({"open", "--from", id + "@one"}, own_cache).out));
    EXPECT_EQ(
        in(fork, cat(kind_of_workspace, "; cat src/z/d/1 node_modules/b/d/1 ~/note; ls -d */?")),
        "overlayfs\nsrc a d 1\n1\n2\nnode_modules/b\nnode_modules/c\nsrc/b\nsrc/c\nsrc/z\n");
    EXPECT_EQ(cordon({"diff", fork}).out, cordon({"diff", id}).out);
    in(fork, "rm -r src/b");
    cordon({"close", "--discard", fork}, own_cache);
  }
  EXPECT_EQ(split(stored(), '\n').size(), 2U);
  cordon({"close", "--discard", id}, own_cache);
  EXPECT_EQ(split(stored(), '\n').size(), 1U);
}

TEST_P(Shared, TheDiskLimitCountsWhatIsWritten) {
  const Ran ran = cordon(Argv{"run", "--json", "--disk", "8M"} + as_scratch +
                             Argv{"-c", "head -c 30M /dev/zero > src/a/d/f/large"},
                         own_cache);
  EXPECT_EQ(ran.json()["sandbox"]["limit"].text(), "disk") << ran;
}

TEST_P(Shared, WhatWouldFillHalfOfTheStoreIsCopied) {
  write("large", std::string(2'000'000, 'x'));
  write_operator_config("snapshot_limit: 3M\n");
  EXPECT_NE(inside(kind_of_workspace), "overlayfs");
  write_operator_config("");
  EXPECT_EQ(inside(kind_of_workspace), "overlayfs");
}

TEST_P(Shared, PackagesInTheHomeNeverReachAMountThere) {
  write(".cordon.yml", R"(environment:
  base: host
  fetch: {inputs: [package.json], commands: [mkdir ~/.kept; echo fetched > ~/.kept/file]}
verification: {default: {commands: ['stat -f -c %T .; cat ~/.kept/file']}})");
  write_file(root / "own/file", "own\n");
  sh("chmod -R a+rwX own", root);
  const auto seen = [&](const Argv& options) {
    const Ran ran = cordon(Argv{"verify", "--json", "--build"} + options, own_cache);
    return ran.json()["commands"].items().at(0)["stdout"]["text"].text();
  };
  EXPECT_EQ(seen({}), "overlayfs\nfetched\n");
  EXPECT_EQ(seen({"--mount-rw", cat(root / "own", ":/home/cordon/.kept")}), "overlayfs\nown\n");
  EXPECT_EQ(read_file(root / "own/file"), "own\n");
  EXPECT_EQ(seen({}), "overlayfs\nfetched\n");
}

TEST_P(Shared, AnEmptiedCacheIsNoChangeAndNoFailure) {
  const std::string id(trim(cordon(Argv{"open"} + as_scratch, own_cache).out));
  sh("rm -r src/b", stored());
  EXPECT_EQ(
      brief(cordon({"run", "--json", "--in", id, "-c", "echo 1 > work; cat src/b/d/2"}).json()),
      "lost");
  const std::string diff = cordon({"diff", id}).out;
  EXPECT_TRUE(has(diff, "+++ b/work"));
  EXPECT_TRUE(lacks(diff, "deleted"));
  EXPECT_EQ(inside("cat src/b/d/2"), "src b d 2");
  cordon({"close", "--discard", id});
}

TEST_P(Shared, AnEngineThatMountsNoOverlayGetsACopy) {
  const std::string refusing = wrapper("[[ $a != *volatile* ]] || { echo no >&2; exit 125; }");
  EXPECT_NE(inside(kind_of_workspace, {"--engine", refusing}), "overlayfs");
  EXPECT_EQ(inside("mv src/a src/z; cat src/z/d/1", {"--engine", refusing}), "src a d 1");
}

TEST_P(Shared, AKillOfCordonLeavesNoVolume) {
  Running running = start_cordon(
      Argv{"run"} + as_scratch + Argv{"-c", cat(kind_of_workspace, "; sleep 600")}, own_cache);
  EXPECT_EQ(running.read_line(), "overlayfs");
  running.signal(SIGKILL);
  running.wait();
  EXPECT_TRUE(eventually([] { return containers().empty() && volumes().empty(); }));
}

}  // namespace
}  // namespace cordon::test
