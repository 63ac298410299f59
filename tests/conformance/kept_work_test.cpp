// Nobody's work is lost, however its sandbox ends.
#include <fcntl.h>
#include <sys/mount.h>

#include <csignal>

#include "changes/store.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

const Argv open_a_copy{"open", "--mode", "scratch"};

/// Reads the store without asking its sandbox for a look.
bool store_has(const fs::path& root, const std::string& id, const std::string& path,
               const std::string& content) {
  const changes::Store store(root / "state/cordon/changes" / id);
  const os::Fd lock = store.lock({});
  const auto all = store.changes().changes;
  return std::any_of(all.begin(), all.end(), [&](const changes::Change& change) {
    return change.path == path && read_file(store.blobs().path(change.after.id)) == content;
  });
}

std::string id_in(const Ran& shell) {
  const auto at = shell.err.find("cordon apply ");
  return at == std::string::npos ? "none" : shell.err.substr(at + 13, 16);
}

TEST_P(Core, EditsAndCommitsOutliveAKilledSandbox) {
  write("file", "old\n");
  commit();
  const std::string id = detach(open_a_copy);
  output_of("echo first > file", {"--in", id});
  ASSERT_TRUE(eventually([&] { return store_has(root, id, "file", "first\n"); }));
  // From here on it is the watch that notices, also in a folder that is new.
  detach({"start", "--in", id, "-c",
          "git commit -qam work; mkdir -p a/b; echo second > a/b/c; exec sleep 600"});
  const changes::Store store(root / "state/cordon/changes" / id);
  ASSERT_TRUE(eventually(
      [&] { return store_has(root, id, "a/b/c", "second\n") && store.count_untaken_refs() == 1; }));
  ::kill(owner_of(id), SIGKILL);
  ASSERT_TRUE(eventually([&] { return containers().empty(); }));
  EXPECT_TRUE(has(cordon({"diff", id}).err, "last seconds may be missing"));
  EXPECT_EQ(cordon({"apply", id, "--branch", "taken"}).status, 0);
  EXPECT_EQ(sh("git show taken~:file taken:a/b/c", workspace), "first\nsecond");
}

TEST_P(EachEngine, CloseKeepsChangesUnlessItIsToldToDiscardThem) {
  const auto work = [this] {
    std::string id = detach(open_a_copy);
    output_of("echo work > file", {"--in", id});
    return id;
  };
  const std::string kept = work();
  EXPECT_TRUE(has(cordon({"close", kept}).err, "its changes are kept"));
  EXPECT_TRUE(has(cordon({"diff", kept}).out, "+work"));
  for (const std::string& id : {kept, work()}) {
    EXPECT_EQ(cordon({"close", "--discard", id}).status, 0);
    EXPECT_EQ(cordon({"diff", id}).status, 125);
  }
  EXPECT_TRUE(fs::is_empty(root / "state/cordon/changes"));
}

TEST_P(EachEngine, AShellKeepsWhatFitsAndNamesTheRest) {
  NEEDS(act_as_root);
  const fs::path state = root / "state";
  fs::create_directories(state);
  ASSERT_EQ(::mount("tmpfs", state.c_str(), "tmpfs", 0, "size=2m"), 0);
  write("main.c", "old\n");
  write("asset", std::string(3U << 20U, 'x'));
  commit();
  const Ran ran = cordon({"shell"}, {.input = "echo work >> main.c; echo new > note; mv asset "
                                              "moved; head -c 5M /dev/urandom > out.bin"});
  EXPECT_EQ(ran.status, 125);
  for (const char* name : {"'out.bin' is left out", "'moved' is left out"})
    EXPECT_TRUE(has(ran.err, name));
  EXPECT_EQ(cordon({"apply", id_in(ran)}).out, "main.c\nnote\n");
  EXPECT_EQ(::umount2(state.c_str(), MNT_DETACH), 0);
}

TEST_P(AnyEngine, ALargeFileDoesNotCrowdOutAnEdit) {
  write("main.c", "old\n");
  const Ran ran = cordon({"shell"}, {.input = "echo work >> main.c; truncate -s 1G data.bin"});
  EXPECT_EQ(ran.status, 125);
  EXPECT_TRUE(has(ran.err, "'data.bin' is left out: it is past the limit"));
  EXPECT_EQ(cordon({"apply", id_in(ran)}).out, "main.c\n");
}

TEST_P(EachEngine, AShellWhoseMemoryIsFullKeepsItsEdits) {
  NEEDS(limit_memory);
  write("file", "old\n");
  const Ran ran = cordon(
      {"shell", "--memory", "64M"},
      {.input = "echo work > file; for f in /tmp ~ /dev/shm; do cat /dev/zero > $f/a; done"});
  // In a pod the kernel may kill the supervisor too. Then the last second is lost, and that is
  // said.
  if (is_cluster() && has(ran.err, "not all of the changes could be kept")) {
    EXPECT_NE(ran.status, 0);
    return;
  }
  EXPECT_EQ(cordon({"apply", id_in(ran)}).out, "file\n") << ran;
}

TEST_P(EachEngine, WhatWasMovedToAnIgnoredPathOrAddedByForceComesBack) {
  write(".gitignore", "out/\n*.log\n");
  for (const char* name : {"renamed", "edited", "copied", "src/saved"})
    write(name, cat(name, '\n'));
  commit();
  const std::string id = detach(open_a_copy);
  output_of(
      "mkdir out; mv renamed a.log; mv edited b.log; echo more >> b.log; cp copied c.log; rm "
      "copied; "
      "mv src out; sed -i s/s/S/ out/src/saved; echo forced > d.log; git add -f d.log; echo built "
      "> out/a.o",
      {"--in", id});
  EXPECT_EQ(cordon({"apply", id}).status, 0);
  EXPECT_EQ(sh("find * -type f | sort | xargs", workspace),
            "a.log b.log c.log d.log out/src/saved");

  write(".cordon.yml", profile("[test -e e.log]"));
  output_of("touch e.log; git add -f e.log", {"--in", id});
  EXPECT_EQ(verdict_of({"--in", id})["status"].text(), "pass");
  cordon({"close", id});
}

TEST_P(AnyEngine, AMovedFileIsKnownByItsNameUnlessManyHaveIt) {
  write(".gitignore", "out/\n");
  for (const char* name : {"a", "index"}) write(name, cat(name, '\n'));
  commit();
  const std::string id = id_in(
      cordon({"shell"}, {.input = "mkdir -p out/1 out/2; mv a out/a.old; sed -i s/a/b/ out/a.old; "
                                  "rm index; touch out/index out/1/index out/2/index"}));
  EXPECT_EQ(cordon({"apply", id}).status, 0);
  EXPECT_EQ(sh("find * -type f | xargs", workspace), "out/a.old");
}

TEST_P(AnyEngine, APatchOnStdoutSharesAFileWithOtherWriters) {
  sh(cat("{ ", cordon_path(),
         " run --mode scratch --patch - -c 'echo a > a'; echo end; } > ../patch"),
     workspace);
  EXPECT_EQ(sh("sed -n '1p;$p' patch", root), "diff --git a/a b/a\nend");
}

TEST_P(AnyEngine, ApplyLeavesAFileThatIsBeingWrittenAndClearsAwayAKilledOnesStage) {
  for (const char* name : {"a", "b"}) write(name, "old\n");
  const std::string id = id_in(cordon({"shell"}, {.input = "echo new | tee a b"}));
  os::Fd writer(::open((workspace / "b").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  EXPECT_TRUE(has(cordon({"apply", id}).err, "conflict: 'b'"));
  EXPECT_EQ(sh("ls -A; cat a", workspace), "a\nb\nold");
  writer.reset();

  const std::string stage = ".cordon-0123456789abcdef";
  write(stage + "/contents",
        changes::Store(root / "state/cordon/changes" / id).changes().changes.at(0).after.id);
  write(stage + "/new0", "new\n");
  write(stage + "/new1", "a save\n");
  fs::permissions(workspace / stage, fs::perms::owner_all);
  EXPECT_TRUE(has(cordon({"apply", id}).err, "is now in 'cordon-saved-0123456789abcdef'"));
  EXPECT_EQ(sh("ls -A; cat a cordon-saved-*/*", workspace),
            "a\nb\ncordon-saved-0123456789abcdef\nnew\na save");
}

TEST_P(AnyEngine, ThePatchOfALargeFileIsOneThatGitTakes) {
  NEEDS(see_host_files);
  sh("for f in edited deleted mode 'was file'; do seq 2400000 > \"$f\"; done; ln -s edited 'was "
     "link'",
     workspace);
  const std::string script =
      "echo more >> edited; rm deleted was*; chmod +x mode; ln -s mode 'was file'; "
      "cp mode 'was link'; head -c 17M /dev/zero > new; echo small > small";
  const std::string describe = "find . -type l -o -perm -u+x | sort; cksum *";
  const Ran ran = cordon({"run", "--patch", root / "patch", "-c", cat(script, "; ", describe)});
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(sh("git apply ../patch && " + describe, workspace), trim(ran.out));
}

TEST_P(AnyEngine, CpMakesParentFoldersAndTakesADashForItsOwnStreams) {
  const std::string id = detach(open_a_copy);
  EXPECT_EQ(cordon({"cp", "-", id + ":a/b/file"}, {.input = "text"}).status, 0);
  EXPECT_EQ(cordon({"cp", id + ":a/b/file", "-"}).out, "text");
  EXPECT_TRUE(has(cordon({"cp", id + ":a", "-"}).err, "not a regular file"));
  for (const char* target : {"x/y/named", "x/z/"})
    EXPECT_EQ(cordon({"cp", id + ":a/b/file", target}).status, 0);
  for (const char* target : {":/tmp/x/y/named", ":/tmp/x/z/"})
    EXPECT_EQ(cordon({"cp", "x/z/file", id + target}).status, 0);
  EXPECT_EQ(sh("find * -type f | sort", workspace), "x/y/named\nx/z/file");
  EXPECT_EQ(output_of("cd /tmp; find x -type f | sort", {"--in", id}), "x/y/named\nx/z/file");
  cordon({"close", id});
}

}  // namespace
}  // namespace cordon::test
