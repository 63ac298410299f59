// Going back, forking and resuming.
#include <csignal>

#include "checkpoints/storage.hpp"
#include "cordon/checkpoints.hpp"
#include "support/each_engine.hpp"
#include "support/mcp_client.hpp"

namespace cordon::test {
namespace {

const Argv in_scratch{"--mode", "scratch"};
const Argv open_scratch = Argv{"open"} + in_scratch;

/// Each path with its kind and mode, and each file's content. Git rewrites its index at will.
constexpr const char* describe_files =
    "cd /; find workspace/ tmp/own home/cordon/own ! -name index -printf '%p %y %m %l\\n' -type f "
    "-exec cksum {} + | sort";

TEST_P(Core, ARestoreAndAForkGiveBackEveryFile) {
  write(".gitignore", "build/\n");
  for (const char* name : {"edited", "deleted", "later", "folder/moved", "becomes-a-folder"})
    write(name, "old\n");
  commit();
  const std::string id = open_warm_with(in_scratch);
  const Argv in{"--in", id};
  output_of(R"(echo new > edited; git commit -qam work; rm deleted becomes-a-folder; mv folder 'ren
amed'; mkdir -p build/empty build/closed becomes-a-folder ~/own /tmp/own; ln -s nowhere link
for f in build/closed ~/own /tmp/own becomes-a-folder; do echo $f > $f/file; done; chmod 555 build/closed
head -c 9000000 /dev/urandom > build/large; chmod 700 build/large)",
            in);
  const std::string files = output_of(describe_files, in);
  const std::string patch = cordon({"diff", id}).out;
  ASSERT_EQ(cordon({"checkpoint", id, "green"}).status, 0);

  // Nothing of it comes from the host any more.
  write("later", "the host's\n");
  output_of("chmod -R u+w .; rm -rf .git * ~/own; echo more > /tmp/own/more; echo broken > edited",
            in);
  const std::string server = detach({"start", "--in", id, "--", "sleep", "600"});
  const Ran restored = cordon({"checkpoint", id, "green", "--restore"});
  ASSERT_EQ(restored.status, 0) << restored;
  // As a caller would that had missed the answer.
  ASSERT_EQ(cordon({"checkpoint", id, "green", "--restore"}).status, 0);
  EXPECT_EQ(brief(cordon({"wait", "--json", server}).json()), "cancelled");
  for (const std::string& one : {id, open_warm_with({"--from", id + "@green"})}) {
    EXPECT_EQ(output_of(describe_files, {"--in", one}), files);
    EXPECT_EQ(cordon({"diff", one}).out, patch);
    output_of("echo own >> later", {"--in", one});
    EXPECT_TRUE(has(cordon({"diff", one, "later"}).out, " old\n+own\n"));
  }
  EXPECT_EQ(output_of("cat edited", {"--in", open_warm_with({"--from", id + "@before-restore"})}),
            "broken");
  EXPECT_EQ(cordon({"apply", id, "--branch", "taken"}).status, 0);
  EXPECT_EQ(sh("git log -1 --format=%s taken~", workspace), "work");
}

TEST_P(EachEngine, ASandboxThatClosedOrDiedGoesOnBesideTheHostsNewerFiles) {
  write(".gitignore", "build/\n");
  for (const char* name : {"edited", "deleted", "hosts"}) write(name, "1\n2\n3\n4\n5\n");
  commit();
  const std::string closed =
      open_warm_with(in_scratch + Argv{"--name", "agent", "-e", "TOKEN=dummy-token"});
  output_of(
      "sed -i 1s/1/own/ edited; git commit -qam work; rm deleted; mkdir build; echo a > build/a; "
      "echo b > ~/b",
      {"--in", "agent"});
  ASSERT_EQ(cordon({"close", "agent"}).status, 0);
  EXPECT_EQ(sh("grep -rl dummy-token state || true", root), "");
  write("edited", "1\n2\n3\n4\nhost\n");
  write("added", "host\n");
  commit();

  const Ran opened = cordon({"open", "--from", "agent", "--name", "agent"});
  EXPECT_TRUE(has(opened.err, "need -e again: TOKEN"));
  const std::string resumed(trim(opened.out));
  EXPECT_EQ(output_of("cat build/a ~/b added; git log -1 --format=%s HEAD^; git status --short",
                      {"--in", "agent"}),
            "a\nb\nhost\nwork\n D deleted");
  EXPECT_EQ(cordon({"diff", resumed}).out, cordon({"diff", closed}).out);

  // The store of changes is ahead of the last record here.
  output_of("echo undone > undone; rm hosts", {"--in", resumed});
  ASSERT_EQ(cordon({"checkpoint", resumed, "earlier"}).status, 0);
  output_of("echo late > late; rm undone; git checkout hosts", {"--in", resumed});
  ASSERT_TRUE(has(cordon({"diff", resumed}).out, "+late"));
  ::kill(owner_of(resumed), SIGKILL);
  ASSERT_TRUE(eventually([&] { return containers().empty(); }));
  const std::string again = open_warm_with({"--from", resumed.substr(0, 12)});
  EXPECT_EQ(output_of("cat late build/a", {"--in", again}), "late\na");
  ASSERT_EQ(cordon({"apply", again}).status, 0);
  EXPECT_EQ(sh("cat edited added late; ls", workspace),
            "own\n2\n3\n4\nhost\nhost\nlate\nadded\nedited\nhosts\nlate");
}

TEST_P(AnyEngine, AForkHasAtMostItsSourcesGrants) {
  const std::string id = open_warm_with(
      in_scratch + Argv{"--allow-read", "a.test", "--allow-read", "b.test", "-e", "A=1"});
  const Argv fork{"open", "--from", id};
  for (const Argv& more : {Argv{"--network", "bridge"},
                           {"--allow-host", "a.test"},
                           {"--root"},
                           {"--mount", root},
                           {"--show", ".env"}})
    EXPECT_TRUE(has(cordon(fork + more).err, "[policy-denied]")) << more[0];
  EXPECT_EQ(
      output_of("echo $A $HTTP_PROXY",
                {"--in", open_warm_with(Argv{"--from", id} + Argv{"--allow-read", "b.test"})}),
      "1 http://127.0.0.1:61080");
  EXPECT_EQ(output_of("echo $A $HTTP_PROXY",
                      {"--in", open_warm_with(Argv{"--from", id} + Argv{"--network", "none"})}),
            "1");
  write_operator_config("max_mode: read-only");
  EXPECT_TRUE(has(cordon(fork).err, "nothing wider than read-only"));
}

TEST_P(AnyEngine, CheckpointsShareContentsAndGoWithTheirLastName) {
  const Setting own{.env = {{"XDG_CACHE_HOME", root / "cache"}}};
  const auto stored = [&] {
    return std::stoul(
        sh("find cache/cordon/store/checkpoints.1 -type f -exec cat {} + | wc -c", root));
  };
  sh("for n in $(seq 1000); do head -c 1000 /dev/urandom > f$n; done", workspace);
  write_operator_config("snapshot_limit: 3M");
  const std::string id(trim(cordon(open_scratch, own).out));
  ASSERT_EQ(cordon({"checkpoint", id, "one"}, own).status, 0);
  const auto first = stored();
  output_of("echo more >> f7", {"--in", id});
  ASSERT_EQ(cordon({"checkpoint", id, "two"}, own).status, 0);
  EXPECT_LT(stored() - first, first / 10);
  output_of("head -c 4000000 /dev/urandom > /tmp/large", {"--in", id});
  EXPECT_TRUE(has(cordon({"checkpoint", id, "three"}, own).err, "the store's limit of 3M"));
  EXPECT_TRUE(
      has(cordon({"checkpoint", id, "three", "--restore"}, own).err, "name one of: one, two"));
  EXPECT_EQ(cordon({"checkpoint", id, "two", "--restore"}, own).status, 0);
  ASSERT_EQ(cordon({"close", id}, own).status, 0);
  ASSERT_EQ(cordon({"gc"}, own).status, 0);

  sh("for f in $(find cache/cordon/store -type f -size 1005c); do printf x | dd conv=notrunc "
     "seek=1004 bs=1 of=$f; done",
     root);
  EXPECT_TRUE(has(cordon({"open", "--from", id + "@two"}, own).err, "the checkpoint is damaged"));
  ASSERT_EQ(cordon({"close", "--discard", id}, own).status, 0);
  EXPECT_LT(stored(), 100U);
}

TEST_P(AnyEngine, AVerificationTakesNoPackageFromACheckpoint) {
  write(".gitignore", "node_modules/\n");
  write(".cordon.yml", profile("[test -e own, '! ls node_modules/planted ~/planted']"));
  commit();
  const std::string id = open_warm_with(in_scratch);
  output_of("mkdir -p node_modules/planted ~/planted; touch own", {"--in", id});
  const std::string fork = value_or_throw(open_from(id, {}, {.executable = cordon_path()})).id;
  EXPECT_EQ(output_of("ls node_modules", {"--in", fork}), "planted");
  EXPECT_EQ(verdict_of({"--in", fork})["status"].text(), "pass");
  value_or_throw(close_warm(fork));
}

TEST_P(AnyEngine, ANameAndTheStartOfAnIdDoForTheId) {
  const std::string id = open_warm_with(in_scratch + Argv{"--name", "first", "--label", "team=a"});
  EXPECT_TRUE(has(cordon(open_scratch + Argv{"--name", "first"}).err, "is called 'first' already"));
  EXPECT_TRUE(has(cordon(open_scratch + Argv{"--name", "a/b"}).err, "is not a name"));
  detach({"start", "--in", id.substr(0, 8), "--name", "writer", "-c", "echo a | tee a b"});
  EXPECT_EQ(cordon({"wait", "writer"}).status, 0);
  EXPECT_EQ(cordon({"cp", "first:a", "-"}).out + cordon({"logs", "writer"}).out, "a\na\n");
  const auto listed = cordon({"ps", "--json"}).json()["runs"].items().at(0);
  EXPECT_EQ(
      cat(listed["name"].text(), listed["labels"]["team"].text(), listed["changed_files"].text()),
      "firsta2");
  EXPECT_TRUE(has(cordon({"ps"}).out, cat("2 files  ", workspace)));
  for (const char* other : {"00000000000000a1", "00000000000000a2"})
    fs::create_directory(entry_folder(other));
  EXPECT_TRUE(has(cordon({"diff", "00000000000000a"}).err, "2 ids start with"));
}

TEST_P(AnyEngine, AnMcpServerAttachesToASandboxAndResumesItOnceItHasClosed) {
  const std::string id = open_warm_with(in_scratch + Argv{"--name", "work"});
  for (const char* edit : {"echo 1 >> f", "echo 2 >> f"}) {
    McpClient client({"--in", "work"}, in_workspace());
    EXPECT_TRUE(has(client.shell(edit), "exited with 0"));
    client.close_stdin();
    ASSERT_EQ(client.finish().status, 0);
    // The first server leaves it open.
    EXPECT_EQ(cordon({"close", id}).status == 0, contains(edit, "1"));
  }
  EXPECT_TRUE(has(cordon({"diff", "work"}).out, "+1\n+2\n"));
  EXPECT_EQ(cordon({"ps", "--json"}).json()["kept"].items().size(), 1U);
}

}  // namespace
}  // namespace cordon::test
