// cordon mcp and its container. tests/clients has the official clients' view.
#include "support/each_engine.hpp"
#include "support/mcp_client.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, McpReopensALostSandboxAndSaysWhatThatCost) {
  McpClient client({"--mode", "scratch"}, in_workspace());
  client.shell("touch kept");
  EXPECT_TRUE(has(client.shell("ls"), "kept"));
  engine({"kill", containers()});
  const std::string text = client.shell("ls; echo ran");
  EXPECT_TRUE(has(text, "has been reopened, which discarded its files in /tmp and all changes"));
  EXPECT_TRUE(has(text, "--- stdout ---\nran\n"));
  EXPECT_TRUE(lacks(client.shell("true"), "reopened"));
  client.close_stdin();
  EXPECT_EQ(client.wait(), 0);
}

TEST_P(AnyEngine, McpVerifiesACopyWhateverTheShellsMode) {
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

TEST_P(EachEngine, McpCancelsACommandAndLeavesNothingWhenStdinCloses) {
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
