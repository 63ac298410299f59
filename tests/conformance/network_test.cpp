// Connections that pass through Cordon, in a named image.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

/// Serves the workspace on a port of its own choice.
class FileServer {
 public:
  explicit FileServer(const fs::path& folder)
      : server_({"python3", "-um", "http.server", "--bind", "127.0.0.1", "0"}, {.cwd = folder}),
        port(split(server_.read_line(), ' ').at(5)) {}

 private:
  Running server_;

 public:
  const std::string port;
};

TEST_P(Core, OnlyAGrantedHostIsReachedAndTheContainerKeepsNoNetwork) {
  NEEDS(see_host_files);
  write("page", "hello\n");
  const FileServer granted(workspace);
  const FileServer other(workspace);
  const document::Value result =
      result_of(cat("wget -qO- http://127.0.0.1:", granted.port, "/page; ls /sys/class/net; ",
                    "wget -qO- http://127.0.0.1:", other.port, "/page"),
                {"--image", busybox, "--allow-host", "127.0.0.1:" + granted.port});
  EXPECT_EQ(result["stdout"]["text"].text(), "hello\nlo\n");
  EXPECT_EQ(result["sandbox"]["denied"].text(), "network");
  EXPECT_EQ(document::serialize(result["connections"]),
            cat(R"([{"host":"127.0.0.1","port":)", granted.port, R"(,"allowed":true,"count":1},)",
                R"({"host":"127.0.0.1","port":)", other.port, R"(,"allowed":false,"count":1}])"));
}

// The server is this machine's proxy, so the host looks up no name.
TEST_P(EachEngine, AGrantedNameIsReachedWithoutAProxyAndWhatIsLocalStaysSo) {
  NEEDS(have_empty_network);
  write("http:/a.granted.test:81/page", "outside\n");
  const FileServer proxy(workspace);
  write(".cordon.yml", cat("image: ", busybox, R"(
services:
  web: {command: "echo inside > /tmp/page; exec httpd -f -h /tmp", ready: {port: 80}}
verification:
  default:
    services: [web]
    commands:
      - wget -Y off -qO- http://a.granted.test:81/page
      - httpd -p 81 && wget -qO- web/page 127.0.0.2/page 0.0.0.0/page
      - "! wget -Y off -qO- http://other.test/page"
)"));
  const auto verdict =
      verdict_of({"--allow-read", "a.granted.test:81", "--allow-read", "a.granted.test"},
                 {.env = {{"http_proxy", "127.0.0.1:" + proxy.port}}});
  ASSERT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
  const auto& ran = verdict["commands"].items();
  EXPECT_EQ(ran[0]["stdout"]["text"].text(), "outside\n");
  EXPECT_EQ(ran[1]["stdout"]["text"].text(), "inside\ninside\ninside\n");
  EXPECT_TRUE(ran[1]["connections"].items().empty());
  EXPECT_TRUE(has(document::serialize(ran[2]["connections"]),
                  R"({"host":"other.test","port":0,"allowed":false)"));
}

TEST_P(Core, APublishedPortListensOnLoopbackOnlyWhileTheSandboxLives) {
  write("page", "hello\n");
  const std::string port = FileServer(workspace).port;
  const Argv publish{"--publish", port + ":8000"};
  const std::string id = detach(Argv{"open"} + publish);
  const std::string server =
      detach({"start", "--in", id, "--", "python3", "-um", "http.server", "--bind", "127.0.0.1"});
  start_cordon({"logs", server, "--follow"}).read_line();
  EXPECT_EQ(sh(cat("busybox wget -qO- http://127.0.0.1:", port, "/page")), "hello");
  const std::string listeners = cat("ss -Hltn sport = :", port, " | awk '{print $4}'");
  EXPECT_EQ(sh(listeners), "127.0.0.1:" + port);
  EXPECT_TRUE(has(result_of("true", publish)["reason"]["message"].text(), "cannot listen"));
  ASSERT_EQ(cordon({"close", id}).status, 0);
  EXPECT_EQ(sh(listeners), "");
}

}  // namespace
}  // namespace cordon::test
