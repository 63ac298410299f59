// What Cordon does on macOS, as far as Linux can show it.
#include <csignal>

#include "support/each_engine.hpp"
#include "support/pools.hpp"

namespace cordon::test {
namespace {

/// These cases also run against an engine that sees none of this machine's files.
class AsMacOs : public EachEngine {
 protected:
  AsMacOs() {
    ::setenv("CORDON_TEST_AS_MACOS", "1", 1);
    write_operator_config(cat("image: ", busybox, "\nmode: scratch\n"));
  }
  ~AsMacOs() override { ::unsetenv("CORDON_TEST_AS_MACOS"); }
};
INSTANTIATE_TEST_SUITE_P(On, AsMacOs, testing::Values(engine_under_test()), name_of_engine);

TEST_P(AsMacOs, TheDefaultImageIsDebianAndIsPulled) {
  write_operator_config("");
  const std::string without_registry = script("engine", cat(R"(case $1 in
        pull) echo "$@" > )",
                                                            root / "pulled", R"(; exit 1 ;;
        image) echo 'no such image' >&2; exit 1 ;;
        *) exec )",
                                                            engine_name(), R"( "$@" ;; esac)"));
  EXPECT_EQ(brief(result_of("true", {"--engine", without_registry})), "not_started image-missing");
  EXPECT_TRUE(has(read_file(root / "pulled"), "library/debian"));
}

TEST_P(AsMacOs, NothingOfTheHostsOwnRunsOrIsBorrowed) {
  write(".gitignore", "node_modules\n");
  write("package.json", "{}");
  write("node_modules/native/addon.node", "Mach-O");
  commit();
  EXPECT_EQ(output_of("ls"), "package.json");
  EXPECT_EQ(brief(result_of("true", {"--image", "host"})), "not_started image-refused");
  const auto on_host =
      cordon({"run", "--json", "--mode", "danger-full-access", "--", "touch", "ran"});
  EXPECT_EQ(brief(on_host.json()), "not_started policy-denied");
  EXPECT_FALSE(fs::exists(workspace / "ran"));
}

TEST_P(AsMacOs, AVerdictIsTrueAndPatternsHideEverySpelling) {
  write("Keys/one", "secret");
  write("cafe\u0301.txt", "secret");
  write(".cordon.yml", profile("['test -z \"$(grep -rl secret -- *)\"']"));
  EXPECT_EQ(verdict_of({})["status"].text(), "fail");
  EXPECT_EQ(verdict_of({"--hide", "keys", "--hide", "CAF\u00c9.*"})["status"].text(), "pass");
}

TEST_P(AsMacOs, ACommitWithTwoSpellingsOfOneNameIsNotRun) {
  write(".cordon.yml", profile("['true']"));
  write("Src/a", "");
  commit();
  EXPECT_EQ(verdict_of({"--ref", "HEAD"})["status"].text(), "pass");
  write("src/b", "");
  commit();
  EXPECT_TRUE(has(verdict_of({"--ref", "HEAD"})["detail"].text(), "'Src' and 'src' for one name"));
}

TEST_P(AsMacOs, WorkInASandboxComesBackThroughALongPath) {
  ::setenv("XDG_STATE_HOME", (root / std::string(150, 's')).c_str(), 1);
  write("file", "old\n");
  const std::string id = open_warm_with({});
  EXPECT_EQ(cordon({"run", "-i", "--in", id, "-c", "cat > file"}, {.input = "new\n"}).status, 0);
  Running running = start_cordon({"run", "--in", id, "-c", "echo began; sleep 600"});
  EXPECT_EQ(running.read_line(), "began");
  running.signal(SIGINT);
  EXPECT_EQ(running.finish().status, 130);
  EXPECT_EQ(cordon({"apply", id}).status, 0);
  EXPECT_EQ(read_file(workspace / "file"), "new\n");
}

TEST_P(AsMacOs, APoolServesARunAndAKillLeavesNothing) {
  start_pool_of_one();
  EXPECT_TRUE(is_pooled(result_of("true")));
  EXPECT_TRUE(stop_pools());
  Running running = start_cordon({"run", "-c", "echo began; sleep 600"});
  EXPECT_EQ(running.read_line(), "began");
  running.signal(SIGKILL);
  running.wait();
  EXPECT_TRUE(eventually([] { return containers().empty() && volumes().empty(); }));
}

/// The workspace is on a file system that ignores case, as a Mac's does.
class FoldingDisk : public EachEngine {
 protected:
  void SetUp() override {
    NEEDS(act_as_root);
    fs::create_directory(root / "disk");
    server_.emplace(Argv{"/usr/bin/python3",
                         fs::path(cordon_path()).replace_filename("folding_files.py"),
                         root / "disk", workspace});
    ASSERT_EQ(server_->read_line(), "mounted");
  }
  void TearDown() override {
    EachEngine::TearDown();
    if (server_) run_program({"umount", "--lazy", workspace});
  }

  /// Applies what the script does in a sandbox, twice.
  Ran applied(const std::string& script, const Argv& options = {}) {
    const std::string id = open_warm_with(Argv{"--mode", "scratch"} + options);
    EXPECT_EQ(cordon({"run", "--in", id, "-c", script}).status, 0);
    Ran first = cordon({"apply", id});
    EXPECT_EQ(cordon({"apply", id}).status, first.status);
    return first;
  }
  std::string files() const { return sh("grep -r . . | sort", root / "disk"); }

 private:
  std::optional<Running> server_;
};
INSTANTIATE_TEST_SUITE_P(On, FoldingDisk, testing::Values(engine_under_test()), name_of_engine);

TEST_P(FoldingDisk, NoOtherSpellingGetsAroundACover) {
  write("notes", "plain");
  EXPECT_EQ(output_of("cat NOTES"), "plain");
  write(".env", "secret");
  EXPECT_EQ(brief(result_of("cat .ENV")), "not_started not-enforced");
  EXPECT_EQ(output_of("ls -A", {"--mode", "scratch", "--hide", "NOTES"}), "");
  fs::remove(workspace / ".env");
  write("keys/123", "secret");
  EXPECT_EQ(brief(result_of("cat KEYS/123", {"--hide", "keys/123"})), "not_started not-enforced");
  write(".cordon.yml", "verification: {}");
  EXPECT_EQ(brief(result_of("echo x > .CORDON.YML", {"--mode", "workspace-write"})),
            "not_started not-enforced");
}

TEST_P(FoldingDisk, ARenameToAnotherCaseKeepsTheFile) {
  write("readme", "words\n");
  write("Src/main", "code\n");
  EXPECT_EQ(applied("mv readme README; mv Src src").status, 0);
  EXPECT_EQ(lowercase(files()), "./readme:words\n./src/main:code");
  EXPECT_TRUE(has(files(), "README"));
}

TEST_P(FoldingDisk, TwoSpellingsOfOneNameAreAConflictAndAHiddenOneIsWithheld) {
  write("key", "secret\n");
  EXPECT_NE(applied("echo 1 > new; echo 2 > NEW").status, 0);
  EXPECT_TRUE(
      has(applied("mkdir Private; echo 1 > Private/a", {"--hide", "private"}).err, "hidden"));
  EXPECT_EQ(files(), "./key:secret");
}

}  // namespace
}  // namespace cordon::test
