// cordon mcp and its container. tests/clients has the official clients' view.
#include <csignal>

#include "support/each_engine.hpp"
#include "support/mcp_client.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, McpReopensALostSandboxAndSaysWhatThatCost) {
  NEEDS(use_engine_client);
  McpClient client({"--mode", "scratch"}, in_workspace());
  client.shell("touch kept");
  EXPECT_TRUE(has(client.call("diff"), "kept"));
  engine({"kill", containers()});
  const std::string text = client.shell("ls; echo ran");
  EXPECT_TRUE(has(text, "has been reopened with your files"));
  EXPECT_TRUE(has(text, "--- stdout ---\nkept\nran\n"));
  EXPECT_TRUE(lacks(client.shell("true"), "reopened"));
  client.close_stdin();
  EXPECT_EQ(client.wait(), 0);
}

TEST_P(AnyEngine, McpVerifiesACopyWhateverTheShellsMode) {
  NEEDS(see_host_files);
  write(".cordon.yml", profile("[touch made]"));
  for (const char* mode : {"read-only", "workspace-write"}) {
    McpClient client({"--mode", mode}, in_workspace());
    client.send(1, "tools/call", R"({"name": "verify"})");
    EXPECT_EQ(client.next()["result"]["structuredContent"]["status"].text(), "pass") << mode;
    EXPECT_FALSE(fs::exists(workspace / "made"));
    client.close_stdin();
    EXPECT_EQ(client.wait(), 0);
  }
}

TEST_P(AnyEngine, McpReadsWritesAndEditsFilesInsideOnly) {
  write("dos", "one\r\ntwo\r\none\r\n");
  write(".env", "secret\n");
  write_file(root / "outside", "secret\n");
  fs::create_symlink(root / "outside", workspace / "link");
  McpClient client({"--mode", "scratch", "--hide", ".env"}, in_workspace());
  for (const char* path : {".env", "link", "../outside", "/tmp", "/dev/zero"})
    EXPECT_TRUE(
        has(client.call("read_file", cat(R"({"path":")", path, "\"}")), "Nothing was done"));
  const auto edit = [&](const std::string& old_text) {
    return client.call("edit_file",
                       cat(R"({"path":"dos","new_text":"a\nb","old_text":")", old_text, "\"}"));
  };
  EXPECT_TRUE(has(edit("one"), "2 times"));
  EXPECT_TRUE(has(edit("three"), "is not in the file"));
  EXPECT_TRUE(has(edit("one\\ntwo"), "Replaced it 1 time"));
  EXPECT_EQ(client.call("read_file", R"({"path":"dos","offset":2})"), "b\r\none\r\n");
  client.call("write_file", R"({"path":"new/folder/file","content":"`text`"})");
  EXPECT_TRUE(has(client.call("diff"), "\n+`text`\n"));
  EXPECT_TRUE(
      has(client.call("run_shell", R"({"command":"pwd; cat","stdin":"in","workdir":"/tmp"})"),
          "/tmp\nin"));
  EXPECT_TRUE(
      has(client.shell(cat("#", std::string((1U << 20U) - 20, 'x'), "\necho $# end")), "0 end"));
  client.send(1, "tools/call", R"({"name": "apply"})");
  EXPECT_TRUE(has(client.next()["error"]["message"].text(), "apply"));

  const std::string id = cordon({"ps", "--json"}).json()["runs"].items().at(0)["id"].text();
  client.signal(SIGKILL);
  client.wait();
  ASSERT_TRUE(eventually([&] { return containers().empty(); }));
  EXPECT_EQ(cordon({"apply", id}).out, "dos\nnew/folder/file\n");
}

TEST_P(EachEngine, McpCancelsACommandAndLeavesNothingWhenStdinCloses) {
  NEEDS(see_host_files);
  shorten_grace();
  Fifo heart(workspace / "heart");
  Fifo second(workspace / "second");
  McpClient client({}, in_workspace());
  client.send_command(1, stubborn_heartbeat("heart"));
  heart.expect_ticking();
  client.send_command(2, "touch /tmp/queued");
  client.cancel(2);
  client.send(3, "ping");
  EXPECT_EQ(client.next()["id"].text(), "3");
  client.cancel(1);
  EXPECT_TRUE(has(client.shell("ls /tmp/queued"), "exited with 2"));
  EXPECT_TRUE(heart.is_frozen());

  client.send_command(4, stubborn_heartbeat("second"));
  second.expect_ticking();
  client.close_stdin();
  EXPECT_EQ(client.wait(), 0);
  EXPECT_TRUE(second.is_frozen());
}

}  // namespace
}  // namespace cordon::test
