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

TEST_P(Project, ProgramsThatKnowNoProxyOrCertificateVariableReachAGrantedHost) {
  const GatewayTo gateway(root, in_workspace(caller));
  constexpr const char* with_node =
      R"(node -e 'fetch("https://packages.test/hello").then(r => r.text()).then(console.log)')";
  EXPECT_EQ(
      gateway.output(cat("env -i wget -qO- https://packages.test/hello; "
                         "env -i curl -sS https://packages.test/hello http://packages.test/hello;",
                         "NODE_USE_ENV_PROXY=0 ", with_node),
                     {"--allow-read", "packages.test"}),
      "hello\nhello\nhello\nhello\n\n");
  EXPECT_EQ(
      gateway.output(cat("NODE_USE_ENV_PROXY=0 ", with_node), {"--allow-host", "packages.test"}),
      "hello\n\n");
}

TEST_P(AnyEngineProject, JavaReachesAServiceBesideAGrant) {
  write("Get.java", R"(class Get { public static void main(String[] all) throws Exception {
  new java.net.URL("http://stub:8123/").openStream().close(); } })");
  write(".cordon.yml", profile("[java Get.java]", "services: [stub]") + R"(
services: {stub: {image: host, command: python3 -m http.server 8123, ready: {port: 8123}}})");
  EXPECT_TRUE(gives("pass", {"--allow-read", "packages.test"}));
}

TEST_P(AnyEngineProject, AnIntermediateAuthorityIsTrustedByItself) {
  sh(R"sh(new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "$@" 2>&1; }
new -subj /CN=top -keyout top.key -out top.pem
new -subj /CN=middle -keyout middle.key -out middle.pem -CA top.pem -CAkey top.key
new -subj /CN=leaf -keyout leaf.key -out leaf.pem -CA middle.pem -CAkey middle.key \
  -addext subjectAltName=IP:127.0.0.1)sh",
     root);
  Running server({"openssl", "s_server", "-accept", "127.0.0.1:0", "-www", "-no_dhe", "-cert",
                  "leaf.pem", "-key", "leaf.key"},
                 {.cwd = root});
  const std::string address(split(server.read_line(), ' ').at(1));
  caller.env["SSL_CERT_FILE"] = root / "middle.pem";
  const Ran ran =
      cordon({"run", "--allow-read", address, "--", "curl", "-fsS", "https://" + address}, caller);
  EXPECT_EQ(ran.status, 0) << ran;
}

// Opens a WebSocket with the token, through the proxy or with TLS, and prints all that comes.
constexpr const char* open_websocket = R"py(import os, socket, ssl, sys
if sys.argv[1] == "tls":
    s = ssl.create_default_context().wrap_socket(
        socket.create_connection(("packages.test", 443)), server_hostname="packages.test")
else:
    s = socket.create_connection(("127.0.0.1", 61080))
s.sendall(f"""GET {sys.argv[2]} HTTP/1.1\r\nHost: packages.test\r\nConnection: Upgrade\r
Upgrade: websocket\r\nX-Key: {os.environ.get("TOKEN")}\r\n\r\n""".encode())
answer = s.makefile("rb")
print(answer.readline().decode())
s.sendall(b"both ways\n")
print(answer.read().decode()))py";

TEST_P(AnyEngineProject, AWebSocketPassesToAnAllowedHostAlsoWithASecret) {
  caller.env["TOKEN"] = "dummy-token";
  const GatewayTo gateway(root, in_workspace(caller));
  write("open.py", open_websocket);
  const Argv grant{"--allow-host", "packages.test"};
  const std::string plain =
      gateway.output("python3 open.py proxy http://packages.test/echo", grant);
  const std::string secret =
      gateway.output("python3 open.py tls /echo", grant + Argv{"--secret", "TOKEN@packages.test"});
  for (const char* part : {"HTTP/1.1 101", "both ways"}) {
    EXPECT_TRUE(has(plain, part));
    EXPECT_TRUE(has(secret, part));
  }
  EXPECT_TRUE(has(secret, "X-Key: ***********\n"));
}

TEST_P(Project, ASecretReachesItsHostAloneAndNeverComesBack) {
  caller.env["TOKEN"] = "dummy-token";
  const GatewayTo gateway(root, in_workspace(caller));
  const document::Value result = gateway.run(
      R"sh(get() { curl -sS -H "Authorization: Bearer $TOKEN" "$@"; }
get https://packages.test/bearer/hello
get -i --compressed -H "X-Key: $TOKEN" https://packages.test/echo
curl -sS -u "ann:$TOKEN" https://packages.test/echo
get 'https://packages.test/echo?gzip'
get --location-trusted 'https://packages.test/redirect?https://other.test/hello'
get http://packages.test/hello
curl -s -o /dev/null -w '%{http_code}\n' https://packages.test/bearer/hello
cat /proc/*/environ; grep -r dummy-"token" $HOME /tmp)sh",
      {"--secret", "TOKEN@packages.test", is_podman() ? "--allow-read" : "--allow-host",
       "packages.test", "--allow-read", "other.test"});
  const std::string out = result["stdout"]["text"].text();
  EXPECT_TRUE(out.starts_with("hello\n")) << document::serialize(result);
  for (const char* part : {"X-Echo: Bearer ***********", "X-Key: ***********", "Basic YW5uOm****",
                           "compressed its answer", "TOKEN goes there only over https", "\n401\n"})
    EXPECT_TRUE(has(out, part));
  EXPECT_TRUE(lacks(document::serialize(result), "dummy-token"));
  EXPECT_EQ(document::serialize(result["sandbox"]["secrets"]), R"(["TOKEN@packages.test"])");
  EXPECT_EQ(result["connections"].items().at(0)["secrets"].items().at(0).text(), "TOKEN");
  const std::string requests = gateway.source.requests();
  EXPECT_TRUE(has(requests, "/echo Basic YW5uOmR1bW15LXRva2Vu\n"));
  EXPECT_TRUE(has(requests, "other.test /hello Bearer cordon-secret-TOKEN-placeholder\n"));
  EXPECT_TRUE(lacks(requests, "http://packages.test"));
}

TEST_P(AnyEngineProject, ASecretGrantsNothingAndNeedsAValue) {
  const GatewayTo gateway(root, in_workspace(caller));
  const Argv secret{"--secret", "UNSET_TOKEN@packages.test"};
  EXPECT_TRUE(has(gateway.output("curl -s http://packages.test/hello",
                                 secret + Argv{"--allow-read", "other.test"}),
                  "is refused"));
  EXPECT_TRUE(
      has(gateway.run("true", secret + Argv{"--allow-read", "packages.test"})["reason"]["message"]
              .text(),
          "UNSET_TOKEN has no value"));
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
  write("pool.py", R"py(import http.client, os, socket, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["http_proxy"]).netloc
tunnels = [socket.create_connection(("packages.test", 443)) for _ in range(300)]
pool = [http.client.HTTPConnection(proxy) for _ in range(300)]
for one in pool:
    one.request("GET", "http://packages.test/zeros?10")
print(sum(len(one.getresponse().read()) for one in pool))
)py");
  const GatewayTo gateway(root, in_workspace(caller));
  EXPECT_EQ(gateway.output("python3 pool.py", {"--allow-host", "packages.test"}), "3000\n");
}

}  // namespace
}  // namespace cordon::test
