// What cordon mcp answers, where no container is needed to show it.
#include "support/mcp_client.hpp"

namespace cordon::test {
namespace {

using Mcp = HostMode;

TEST_F(Mcp, BadMessagesGetErrorsAndTheServerGoesOn) {
  McpClient client(on_host, in_workspace());
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{not json", "-32700"},
      {"\"\xff\"", "-32700"},
      {std::string(100'000, '['), "-32700"},
      {"[]", "-32600"},
      {R"({"id": 1, "method": "ping"})", "-32600"},
      {R"({"jsonrpc": "2.0", "id": {}, "method": "ping"})", "-32600"},
      {R"({"jsonrpc": "2.0", "id": 1, "method": "resources/list"})", "-32601"},
      {R"({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": 3})", "-32602"},
      {R"({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "rm"}})",
       "-32602"},
      {R"({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"_meta": {"io.modelcontextprotocol/protocolVersion": "1999"}}})",
       "-32022"},
      {std::string(9U << 20U, 'x'), "-32600"}};
  for (const auto& [line, code] : cases) {
    client.write(line + "\r\n");
    EXPECT_EQ(client.next()["error"]["code"].text(), code) << line.substr(0, 80);
  }
  EXPECT_TRUE(has(client.shell("echo alive"), "alive"));
}

TEST_F(Mcp, BatchesAndUnknownIdsFollowTheRevision) {
  McpClient client(on_host, in_workspace());
  const auto answer_to = [&](const std::string& line) {
    client.write(line + "\n");
    return client.next();
  };
  const auto agree_on = [&](const char* revision) {
    client.send(0, "initialize", cat(R"({"protocolVersion": ")", revision, "\"}"));
    client.next();
  };
  const std::string note = R"({"jsonrpc": "2.0", "method": "notifications/initialized"})";
  const std::string batch = cat(
      R"([{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run_shell", )",
      R"("arguments": {"command": "echo hello"}}}, {"jsonrpc": "2.0", "id": 2, "method": "ping"}, )",
      note, ", 7]");
  EXPECT_EQ(answer_to("{").find("id"), nullptr);

  agree_on("2025-03-26");
  EXPECT_TRUE(answer_to("{")["id"].is_null());
  client.write(cat("[", note, "]\n"));
  const document::Value all = answer_to(batch);
  std::map<std::string, document::Value> answers;
  for (const document::Value& answer : all.items()) answers[answer["id"].text()] = answer;
  ASSERT_EQ(answers.size(), 3U);
  EXPECT_TRUE(has(McpClient::text_of(answers["1"]), "hello"));
  EXPECT_EQ(answers[""]["error"]["code"].text(), "-32600");

  agree_on("2025-11-25");
  const document::Value refused = answer_to(batch);
  EXPECT_EQ(refused["error"]["code"].text(), "-32600");
  EXPECT_EQ(refused.find("id"), nullptr);
}

TEST_F(Mcp, ACallCannotWidenAnythingAndIsNotInvitedTo) {
  McpClient client(on_host + Argv{"--timeout", "1m"}, in_workspace());
  for (const char* more :
       {R"("mode": "workspace-write")", R"("network": "host")", R"("env": {"A": "1"})",
        R"("timeout": "2m")", R"("workdir": "..")", R"("workdir": "/")"}) {
    client.send_shell(
        1, parse_json(cat(R"({"command": "touch )", root / "marker", "\", ", more, "}")));
    const document::Value response = client.next();
    const std::string text = McpClient::text_of(response);
    EXPECT_TRUE(response["result"]["isError"].is_true()) << more;
    EXPECT_TRUE(text.starts_with("Nothing was executed") && lacks(text, "--")) << text;
  }
  EXPECT_FALSE(fs::exists(root / "marker"));
}

TEST_F(Mcp, TheModelIsToldHowItEnded) {
  McpClient client(on_host + Argv{"--max-output", "1K"}, in_workspace());
  client.send_command(1, "exit 3");
  const document::Value failed = client.next();
  EXPECT_FALSE(failed["result"]["isError"].is_true());
  EXPECT_EQ(brief(failed["result"]["structuredContent"]), "exited 3");
  EXPECT_TRUE(has(failed["result"]["structuredContent"]["summary"].text(), "exited with 3"));
  EXPECT_TRUE(has(client.shell("head -c 5120 /dev/zero"), "truncated: 4096 bytes were dropped"));
  client.send_shell(2, document::object({{"command", "sleep 100"}, {"timeout", "100ms"}}));
  EXPECT_TRUE(has(McpClient::text_of(client.next()), "timed out"));
  EXPECT_TRUE(has(client.shell("kill -KILL $PPID"), "Cleanup is unconfirmed"));
}

TEST_F(Mcp, WithoutAnEngineNothingRunsAndTheRemedyIsTheOperators) {
  McpClient client({"--engine", root / "no-engine"}, in_workspace());
  const std::string text = client.shell(cat("touch ", root / "marker"));
  EXPECT_TRUE(text.starts_with("Nothing was executed") && has(text, "only the operator")) << text;
  EXPECT_FALSE(fs::exists(root / "marker"));
}

TEST_F(Mcp, CallsRunInOrderAndACancelledOneSpawnsNothing) {
  Fifo gate(workspace / "gate");
  McpClient client(on_host, in_workspace());
  client.send_command(0, "read x < gate");
  for (int id = 1; id < 10; ++id) client.send_command(id, cat("printf ", id, " >> order"));
  client.cancel(5);
  client.send(99, "ping");
  EXPECT_EQ(client.next()["id"].text(), "99");
  gate.open_gate();
  for (int answers = 0; answers < 9; ++answers) EXPECT_NE(client.next()["id"].text(), "5");
  EXPECT_EQ(read_file(workspace / "order"), "12346789");
}

}  // namespace
}  // namespace cordon::test
