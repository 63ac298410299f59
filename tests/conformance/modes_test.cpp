// Workspace modes, users and mounts.
#include <sys/mount.h>
#include <unistd.h>

#include "base/host/files.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

const Argv scratch{"--mode", "scratch"};
const Argv writable{"--mode", "workspace-write"};

void write_c_project(const fs::path& folder) {
  write_file(folder / "main.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n");
  write_file(folder / "Makefile", "test: main\n\t@./main\nmain: main.c\n\t@cc -o main main.c\n");
}

std::string snapshot(const fs::path& folder) {
  return sh(
      "find . -printf '%p %y %m %U %T@ %C@ %l\\n' | sort; find . -type f -exec sha256sum {} + | "
      "sort",
      folder);
}

TEST_P(Core, ACProjectBuildsAsItsModeAllows) {
  NEEDS(see_host_files);
  write_c_project(workspace);
  commit();
  const std::string before = snapshot(workspace);
  EXPECT_EQ(output_of("make && git status --short", scratch), "built\n?? main");
  const document::Value read_only = result_of("make");
  EXPECT_EQ(brief(read_only), "exited 2");
  EXPECT_EQ(read_only["sandbox"]["denied"].text(), "filesystem");
  EXPECT_EQ(snapshot(workspace), before);

  EXPECT_EQ(output_of("make", writable), "built");
  EXPECT_EQ(host::status_of(workspace / "main")->st_uid, ::geteuid());
  EXPECT_EQ(sh("git status --short --ignored", workspace), "?? main");
}

TEST_P(EachEngine, ARootCallerWorksOnARootOwnedPrivateFolder) {
  NEEDS(see_host_files);
  NEEDS(act_as_root);
  write_c_project(workspace);
  fs::permissions(workspace, fs::perms::owner_all);
  EXPECT_EQ(result_of("make", scratch)["sandbox"]["user"].text(), "1000:1000");
  EXPECT_EQ(output_of("ls"), "Makefile\nmain.c");
  const document::Value result =
      result_of("make && grep CapEff /proc/self/status && ! readlink /proc/1/fd/1", writable);
  EXPECT_EQ(result["stdout"]["text"].text(), "built\nCapEff:\t0000000000000000\n");
  EXPECT_EQ(brief(result), "exited 0");
  EXPECT_EQ(document::serialize(result["sandbox"]["unenforced"]), R"(["non-root"])");
}

TEST_P(EachEngine, ARootCallerRunsAsTheTreesOwner) {
  NEEDS(see_host_files);
  NEEDS(act_as_root);
  commit();
  sh("chown -R 4321:5432 .; chmod 700 .", workspace);
  EXPECT_EQ(result_of("git status && touch made", writable)["sandbox"]["enforcement"].text(),
            "full");
  EXPECT_EQ(sh("stat -c %u:%g made", workspace), "4321:5432");
  EXPECT_EQ(output_of("git status --short", scratch), "?? made");
}

TEST_P(Core, OddFolderNamesMountExactlyThatFolderReadOnly) {
  NEEDS(see_host_files);
  write_file(root / "x/name", "the wrong folder");
  for (const std::string name :
       {"Acme, Inc", "x,readonly=false", "a \"b\" 'c':d", "naïve 日本 ", "-x\\y=$z"}) {
    write_file(root / name / "name", name + ".");
    fs::permissions(root / name, fs::perms::all);
    EXPECT_EQ(output_of("! touch made /extra,1/made 2>/dev/null && cat name /extra,1/name",
                        {"-w", root / name, "--mount", cat(root / name, ":/extra,1")}),
              cat(name, ".", name, "."));
    EXPECT_FALSE(fs::exists(root / name / "made"));
  }
}

TEST_P(Core, ASubMountOfAReadOnlyWorkspaceCannotBeWritten) {
  NEEDS(see_host_files);
  NEEDS(see_own_mounts);
  fs::create_directories(workspace / "sub mount");
  // Without root, Podman's own namespace is where a mount can be made that it will see.
  const Argv enter = ::geteuid() == 0 ? Argv() : Argv{"podman", "unshare"};
  ASSERT_EQ(run_program(enter + Argv{"mount", "-t", "tmpfs", "-o", "mode=777", "tmpfs",
                                     workspace / "sub mount"})
                .status,
            0);
  run_program(enter + Argv{"touch", workspace / "sub mount/there"});
  const document::Value result = result_of("ls 'sub mount'; touch 'sub mount/made'");
  const Ran listed = run_program(enter + Argv{"ls", workspace / "sub mount"});
  run_program(enter + Argv{"umount", workspace / "sub mount"});
  EXPECT_EQ(listed.out, "there\n");
  if (enter.empty()) {
    EXPECT_EQ(result["stdout"]["text"].text(), "there\n");
    EXPECT_EQ(result["sandbox"]["denied"].text(), "filesystem");
  } else {
    // Cordon could not see that mount to plan for it, so the attestation catches it.
    EXPECT_EQ(brief(result), "not_started not-enforced");
  }
}

TEST_P(Core, ScratchKeepsModesTimesLinksAndOddNames) {
  NEEDS(see_host_files);
  write_file(root / "secret", "dummy secret");
  sh(R"sh(mkdir -p dir/deep locked; echo 1 > dir/deep/file; echo 2 > "$(printf 'new\nline \377')"; echo 3 > ' -x,"y'
      echo 4 > tool; chmod 4751 tool; echo 5 > locked/file; chmod 444 locked/file; chmod 555 locked; chmod 750 dir
      head -c 3000000 /dev/urandom > big; : > empty; ln -s ../secret out; ln -s .. up; ln -s dir/deep in
      find . -mindepth 1 -exec touch -h -d '2001-02-03 04:05:06.789' {} +)sh",
     workspace);
  const std::string list =
      "find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %T@ %l\\n' | LC_ALL=C sort; "
      "sha256sum big";
  const std::string expected = valid_utf8(replace_all(sh(list, workspace), "4751", "751"));
  const Fifo skipped(workspace / "fifo");
  EXPECT_EQ(output_of(list + "; test ! -e out", scratch), expected);
  commit();
  EXPECT_EQ(output_of(list, scratch), expected);
}

TEST_P(AnyEngine, ScratchHoldsWhatGitTracksOrDoesNotIgnore) {
  write(".gitignore", "*.log\nbuild/\n");
  for (const char* name : {"tracked", "deleted", "forced.log", "dir/file"}) write(name, "");
  sh("git init -q; git add -f forced.log", workspace);
  commit();
  write_file(root / "outside/file", "dummy secret");
  sh("rm -r deleted dir; ln -s ../outside dir; mkdir build; touch untracked ignored.log build/out",
     workspace);
  EXPECT_EQ(output_of("ls; test ! -e dir/file", scratch), "dir\nforced.log\ntracked\nuntracked");
  const Ran ignored =
      cordon({"run", "--json", "--mode", "scratch", "--", "true"}, {.cwd = workspace / "build"});
  EXPECT_EQ(brief(ignored.json()), "not_started invalid-request");
}

TEST_P(EachEngine, TheDiskLimitRefusesALargeTreeAndStopsAGrowingOne) {
  const Argv small = scratch + Argv{"--disk", "1M"};
  const document::Value grown = result_of("head -c 3M /dev/zero > big; sleep 100", small);
  EXPECT_EQ(brief(grown), "output_limit");
  EXPECT_TRUE(has(grown["detail"].text(), "scratch copy"));
  write("big", std::string(2U << 20U, 'x'));
  const document::Value refused = result_of("true", small);
  EXPECT_EQ(brief(refused), "not_started invalid-request");
  EXPECT_TRUE(has(refused["reason"]["message"].text(), "--disk"));
}

TEST_P(EachEngine, ASparseFileStaysSparseInAScratchCopy) {
  sh("echo start > sparse; truncate -s 20G sparse; echo end >> sparse; truncate -s 1G empty",
     workspace);
  EXPECT_EQ(output_of("stat -c %s sparse empty; head -c 6 sparse; tail -c 4 sparse\n"
                      "test $(du -sk . | cut -f1) -lt 1024",
                      scratch + Argv{"--disk", "1M"}),
            "21474836484\n1073741824\nstart\nend");
}

TEST_P(AnyEngine, ADeepTreeIsCopiedWhole) {
  const std::string deep = join(std::vector<std::string>(300, "d"), "/");
  sh(cat("mkdir -p ", deep, "; touch ", deep, "/file ", deep, "/ignored"), workspace);
  const std::string find = cat("ulimit -n 256; ", shell_word(cordon_path()),
                               " run --mode scratch -- find d -type f -printf '%f %d\\n' | sort");
  EXPECT_EQ(sh(find, workspace), "file 300\nignored 300");
  EXPECT_EQ(sh("git init -q; echo ignored > .gitignore; " + find, workspace), "file 300");
}

TEST_P(AnyEngine, RunStartsInTheCallersFolder) {
  write("a/b/file", "");
  commit();
  EXPECT_EQ(cordon({"run", "--", "pwd"}, {.cwd = workspace / "a/b"}).out, "/workspace/a/b\n");
  EXPECT_EQ(output_of("pwd", {"--workdir", "/tmp"}), "/tmp");
  EXPECT_EQ(brief(result_of("pwd", {"--workdir", "/absent"})), "not_started invalid-request");
  const Result by_host_path =
      run(policy(), {.argv = Argv{"sh", "-c", "pwd; echo $#"} + Argv(11, std::string(100'000, 'x')),
                     .workdir = workspace / "a"});
  EXPECT_EQ(by_host_path.out.text(), "/workspace/a\n10\n");
  EXPECT_EQ(cordon({"run", "--workdir", "a", "--", "pwd"}, {.cwd = workspace / "a/b"}).out,
            "/workspace/a\n");
  EXPECT_EQ(cordon({"run", "-w", workspace, "--", "pwd"}, {.cwd = root}).out, "/workspace\n");
}

TEST_P(EachEngine, MountsAndToolchainsGrantExactlyWhatTheySay) {
  NEEDS(see_host_files);
  write_file(root / "tools/bin/tool", "#!/bin/sh\necho tool\n", 0755);
  write_file(root / "data/file", "data\n");
  fs::create_directories(root / "out");
  EXPECT_EQ(output_of(cat("tool; cat /data/file; ! touch /data/x ", root / "tools/x",
                          " 2>/dev/null && touch /out/made"),
                      {"--toolchain", root / "tools", "--mount", cat(root / "data", ":/data"),
                       "--mount-rw", cat(root / "out", ":/out")}),
            "tool\ndata");
  EXPECT_EQ(host::status_of(root / "out/made")->st_uid, ::geteuid());
  EXPECT_EQ(
      output_of("cat deps/file", scratch + Argv{"--mount", cat(root / "data", ":/workspace/deps")}),
      "data");
}

TEST_P(EachEngine, NoSetuidFileReachesTheHost) {
  NEEDS(see_host_files);
  write("make.py", "import os\nos.open('created', os.O_CREAT | os.O_WRONLY, 0o4755)");
  EXPECT_EQ(output_of("touch f; chmod 755 f; ! chmod u+s f && ! chmod g+s f && ! python3 make.py "
                      "&& find . -perm /6000",
                      writable),
            "");
}

TEST_P(EachEngine, AMountDeepInAScratchCopyLeavesItsParentsWritable) {
  NEEDS(see_host_files);
  write("a/b/file", "file\n");
  write_file(root / "data/file", "data\n");
  EXPECT_EQ(output_of("touch a/made a/b/made; cat a/b/file a/b/deps/file",
                      scratch + Argv{"--mount", cat(root / "data", ":/workspace/a/b/deps")}),
            "file\ndata");
}

TEST_P(EachEngine, DiscardingAScratchCopyLeavesItsMountsAlone) {
  NEEDS(see_host_files);
  write_file(root / "out/deep/kept", "kept", 0666);
  sh("chmod -R 777 out", root);
  output_of("touch a/out/made; mv a moved",
            scratch + Argv{"--mount-rw", cat(root / "out", ":/workspace/a/out")});
  EXPECT_EQ(sh("find . -type f | sort", root / "out"), "./deep/kept\n./made");
}

TEST_P(Core, ScratchWorksForAUidFromADirectoryService) {
  write("file", "file\n");
  const std::string uid = is_rootless_docker() ? "54321" : "1234567";
  EXPECT_EQ(output_of("touch made; cat file; id -u", scratch + Argv{"--user", cat(uid, ':', uid)}),
            "file\n" + uid);
}

TEST_P(EachEngine, AMountedGitConfigIsLeftAsItIs) {
  NEEDS(see_host_files);
  write_file(root / "gitconfig", "[user]\nname = own\n", 0666);
  for (const char* flag : {"--mount", "--mount-rw"}) {
    EXPECT_EQ(output_of("git config user.name",
                        {flag, cat(root / "gitconfig", ":/home/cordon/.gitconfig")}),
              "own");
  }
}

TEST_P(EachEngine, ACommandCannotRedirectTheResultFile) {
  NEEDS(see_host_files);
  write_file(root / "victim", "untouched");
  const Ran ran = cordon(Argv{"run", "--result", "result.json"} + writable +
                         Argv{"-c", "ln -s ../victim result.json; exit 3"});
  EXPECT_EQ(ran.status, 3);
  EXPECT_EQ(read_file(root / "victim"), "untouched");
  EXPECT_EQ(brief(parse_json(read_file(workspace / "result.json"))), "exited 3");
}

TEST_P(EachEngine, AGroupSharedTreeKeepsTheCallersUmask) {
  NEEDS(see_host_files);
  sh(cat("chmod g+s .; umask 007; ", shell_word(cordon_path()),
         " run --mode workspace-write -- touch made 2>&1"),
     workspace);
  EXPECT_EQ(sh("stat -c %a made", workspace), "660");
}

}  // namespace
}  // namespace cordon::test
