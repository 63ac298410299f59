// The gateway, with real clients inside and a registry on loopback that is also the host's proxy.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

class GatewayTo {
 public:
  GatewayTo(const fs::path& root, Setting caller) : source(root), caller_(std::move(caller)) {
    caller_.env.merge(source.as_proxy());
  }

  document::Value run(const std::string& script, const Argv& options) const {
    return run_program(Argv{cordon_path(), "run", "--json"} + options + Argv{"-c", script}, caller_)
        .json();
  }
  std::string output(const std::string& script, const Argv& options) const {
    const document::Value result = run(script, options);
    return result["stdout"]["text"].text() + result["stderr"]["text"].text();
  }

  const PackageSource source;

 private:
  Setting caller_;
};

std::string connections_of(const document::Value& result) {
  std::string text;
  for (const document::Value& one : result["connections"].items()) {
    text += cat(one["allowed"].is_true() ? "+" : "-", one["host"].text(), ":", one["port"].text(),
                "x", one["count"].text(), " ");
  }
  return text;
}

TEST_P(Project, EachToolPassesTheGatewayWithNoSettingOfItsOwn) {
  const GatewayTo gateway(root, in_workspace(caller));
  const std::string tools = CORDON_SOURCE_DIR "/tests/clients/node_modules";
  const bool has_uv = fs::exists(CORDON_BINARY_DIR "/conda/tools/bin/uv");
  Argv options{"--mode", "scratch", "--mount", tools + ":/tools"};
  for (const char* kind : {"go", "cargo", "maven"})
    sh(cat("cp -r ../", kind, "-1.0.0 ", kind), workspace);
  if (has_uv) options = options + Argv{"--toolchain", CORDON_BINARY_DIR "/conda/tools"};
  const std::string script = cat(R"sh(set -e; url=https://packages.test
fresh() { cd "$(mktemp -d)"; echo {} > package.json; }
curl -fsS $url/hello; curl -fsS http://packages.test/hello
git clone -q $url/a.git /tmp/clone
fresh; npm install --ignore-scripts --registry $url/npm/ greet
fresh; node /tools/pnpm/bin/pnpm.cjs add --ignore-scripts --registry $url/npm/ greet
fresh; node /tools/yarn/bin/yarn.js add --ignore-scripts --registry $url/npm/ greet
fresh; YARN_NPM_MINIMAL_AGE_GATE=0 YARN_NPM_REGISTRY_SERVER=$url/npm \
  node /tools/@yarnpkg/cli-dist/bin/yarn.js add --mode=skip-build greet
python3 -m pip download -q -i $url/pip/ greet
)sh",
                                 has_uv ? "uv pip install -q --target uv -i $url/pip/ greet" : "",
                                 R"sh(
cd /workspace/go; GOPROXY=$url/go go mod download
cd ../cargo; cargo fetch --config 'source.crates-io.replace-with="own"' \
  --config "source.own.registry='sparse+$url/cargo/'"
cd ../maven; echo "<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>$url/maven/</url>
</mirror></mirrors></settings>" > /tmp/s.xml; mvn -q -s /tmp/s.xml validate)sh");
  // Each engine tries one of the two, since the tools take long and do not know the engine.
  const char* flag = is_podman() ? "--allow-read" : "--allow-host";
  const document::Value result = gateway.run(script, options + Argv{flag, "packages.test"});
  EXPECT_EQ(brief(result), "exited 0") << document::serialize(result);
  EXPECT_TRUE(has(connections_of(result), "+packages.test:443"));
  EXPECT_TRUE(result["sandbox"]["denied"].is_null()) << document::serialize(result);
  if (!has_uv) GTEST_SKIP() << "uv was left out: it comes from conda-forge, through micromamba";
}

TEST_P(Project, ARefusalNamesTheHostAndTheFlagAndIsListed) {
  const GatewayTo gateway(root, in_workspace(caller));
  const document::Value result = gateway.run(
      "curl -s https://packages.test/hello; curl -s http://other.test/; "
      "curl -fsS http://other.test/",
      {"--allow-read", "packages.test"});
  EXPECT_TRUE(has(result["stdout"]["text"].text(), "hello\ncordon: other.test:80 is refused"));
  EXPECT_TRUE(has(result["stdout"]["text"].text(), "--allow-host other.test"));
  EXPECT_TRUE(has(result["stderr"]["text"].text(), "403"));
  EXPECT_EQ(connections_of(result), "+packages.test:443x1 -other.test:80x2 ");
  EXPECT_EQ(result["sandbox"]["denied"].text(), "network");
  EXPECT_EQ(result["sandbox"]["network"].text(), "none");
  EXPECT_TRUE(lacks(gateway.source.requests(), "other.test"));
}

// Sends each of its arguments to the gateway as it is, and prints the status of the answer.
constexpr const char* send_raw = R"py(import socket, sys
for text in sys.argv[1:]:
    s = socket.create_connection(("127.0.0.1", 61080))
    s.sendall(text.replace("|", "\r\n").replace("~", "\0").encode() + b"\r\n\r\n")
    answer = s.makefile("rb")
    status = answer.readline().split()[1]
    if text.count("HTTP/1.1") > 1:
        answer.readline()
        status = answer.readline().split()[1]
    print(status.decode(), end=" "))py";

TEST_P(AnyEngineProject, NoSpellingOrTrickReachesWhatIsNotGranted) {
  const GatewayTo gateway(root, in_workspace(caller));
  write("send.py", send_raw);
  const std::string port = gateway.source.plain.substr(gateway.source.plain.find(':'));
  const std::string get = "GET http://packages.test/hello HTTP/1.1|Host: packages.test";
  const std::pair<std::string, const char*> cases[] = {
      {"GET http://PACKAGES.test./hello HTTP/1.1", "200"},
      {"CONNECT packages.test.other.test:443 HTTP/1.1", "403"},
      {"CONNECT xpackages.test:443 HTTP/1.1", "403"},
      {"CONNECT packages.test:22 HTTP/1.1", "403"},
      {"CONNECT packages.test@other.test:443 HTTP/1.1", "403"},
      {"CONNECT packages.test~.other.test:443 HTTP/1.1", "400"},
      {"GET http://packages.test@other.test/hello HTTP/1.1", "403"},
      {"GET http://packages.test%00.other.test/hello HTTP/1.1", "403"},
      {cat("CONNECT 127.0.0.1", port, " HTTP/1.1"), "403"},
      {cat("CONNECT 0x7f000001", port, " HTTP/1.1"), "403"},
      {cat("CONNECT [::ffff:127.0.0.1]", port, " HTTP/1.1"), "403"},
      {cat("CONNECT localhost", port, " HTTP/1.1"), "403"},
      {"GET http://packages.test/hello HTTP/1.1|Host: other.test", "403"},
      {"CONNECT packages.test:80 HTTP/1.1||GET /hello HTTP/1.1|Host: other.test", "403"},
      {"CONNECT packages.test:80 HTTP/1.1||GET http://other.test/hello HTTP/1.1", "403"},
      {get + "|Connection: upgrade|Upgrade: websocket", "403"},
      {get + "|Content-Length: 2", "403"},
      {get + "|Transfer-Encoding: chunked||1|a|0", "403"},
      {"POST http://packages.test/hello HTTP/1.1|Content-Length: 0", "403"},
      {"GET http://packages.test/a.git/info/refs?service=git-receive-pack HTTP/1.1", "403"},
      {get + "|X: " + std::string(70'000, 'x'), "400"}};
  std::string script = "python3 send.py";
  std::string expected;
  for (const auto& [text, status] : cases) {
    script += " " + shell_word(text);
    expected += cat(status, " ");
  }
  // The wildcard matches "localhost", which /etc/hosts answers with a private address.
  const Argv grants{"--allow-read", "packages.test", "--allow-host", "*" + port};
  EXPECT_EQ(gateway.output(script, grants), expected);
  EXPECT_EQ(gateway.source.requests(), "GET packages.test http://packages.test/hello None\n");
  EXPECT_TRUE(has(
      gateway.output("curl -sSL 'https://packages.test/redirect?https://other.test/hello'", grants),
      "403"));
  EXPECT_TRUE(has(gateway.output("curl -s -d sent https://packages.test/", grants), "a POST"));
  EXPECT_EQ(
      gateway.output("curl -s -d sent https://packages.test/", {"--allow-host", "packages.test"}),
      "sent");
}

TEST_P(AnyEngineProject, TheHostChecksTheRealServerAndKeepsItsKey) {
  const GatewayTo gateway(root, in_workspace(caller));
  EXPECT_TRUE(
      has(gateway.output("curl -s https://wrong.test/hello", {"--allow-read", "wrong.test"}),
          "cannot reach wrong.test:443"));
  EXPECT_TRUE(lacks(gateway.source.requests(), "/hello"));
  EXPECT_EQ(
      gateway.output("grep -rl 'PRIVATE KEY' $HOME /tmp; env | grep -c " + gateway.source.plain,
                     {"--allow-read", "packages.test"}),
      "0\n");
}

TEST_P(Project, ManyConnectionsAtOnceGetTheirBytesAndTheListIsBounded) {
  const GatewayTo gateway(root, in_workspace(caller));
  const document::Value result = gateway.run(
      "curl -s -Z --parallel-max 300 --parallel-immediate "
      "'http://packages.test/zeros?[100001-100400]' | wc -c; "
      "curl -s https://packages.test/zeros?20000000 | wc -c; "
      "curl -s 'http://h[1-300].test/' > /dev/null",
      {"--allow-read", "packages.test"});
  EXPECT_EQ(result["stdout"]["text"].text(), "40080200\n20000000\n");
  EXPECT_EQ(result["connections"].items().size(), 102U);
}

TEST_P(Project, IdleConnectionsOfALargePoolKeepNoOtherWaiting) {
  write("pool.py", R"py(import http.client, os, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["http_proxy"]).netloc
pool = [http.client.HTTPConnection(proxy) for _ in range(300)]
for one in pool:
    one.request("GET", "http://packages.test/zeros?10")
print(sum(len(one.getresponse().read()) for one in pool))
)py");
  const GatewayTo gateway(root, in_workspace(caller));
  EXPECT_EQ(gateway.output("python3 pool.py", {"--allow-read", "packages.test"}), "3000\n");
}

}  // namespace
}  // namespace cordon::test
