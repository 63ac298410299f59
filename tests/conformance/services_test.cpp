// Services: what they can reach, how they fail, and that they end with their run.
#include <csignal>

#include "base/host/environment.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

constexpr const char* web = R"(
services:
  web:
    command: echo hello > /tmp/index.html; exec httpd -f -p 8000 -h /tmp
    ready: {port: 8000}
)";

std::string with_services(const std::string& services, const std::string& names,
                          const std::string& commands) {
  return cat("image: ", busybox, "\n", profile(commands, cat("services: [", names, "]\n")),
             services);
}

TEST_P(Core, AServiceIsReachedByItsNameAndAsLocalhostAndSeesOnlyWhatItAsksFor) {
  NEEDS(see_host_files);
  write("file", "tracked");
  write(".gitignore", "secret\n");
  write("secret", "ignored");
  commit();
  write_file(root / "lent/note", "the operator's");
  write(".cordon.yml",
        with_services(cat(web, R"(
  blind:
    env: {OWN: value}
    writable: [/data]
    command: |
      { env; id -u; ls /sys/class/net; cat /workspace/file /lent/note; ps; df -k /data
        touch /data/x && echo data is writable; wget -qO- web:8000; } > /tmp/seen 2>&1
      exec httpd -f -p 8001 -h /tmp
    ready: {port: 8001}
  reader:
    workspace: true
    command: touch written; exec httpd -f -p 8002
    ready: {command: [wget, -qO-, "localhost:8002/file"]}
)"),
                      "web, blind, reader",
                      "['wget -qO- web:8000 localhost:8000', 'wget -qO- blind:8001/seen',"
                      " 'echo built > made; wget -qO- reader:8002/made; ls',"
                      " '! wget -qO- reader:8002/secret']"));
  const auto verdict =
      verdict_of({"-e", "TOKEN=hush", "--mount", cat(root / "lent", ":/lent"), "--memory", "256M"});
  ASSERT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
  const auto out = [&](int index) {
    return verdict["commands"].items()[index]["stdout"]["text"].text();
  };
  EXPECT_EQ(out(0), "hello\nhello\n");
  for (const char* seen : {"OWN=value", "data is writable", " 131072 "})
    EXPECT_TRUE(has(out(1), seen));
  for (const char* unseen : {"hush", "tracked", "operator's", "eth0", "-p 8000", "\n0\n"})
    EXPECT_TRUE(lacks(out(1), unseen));
  EXPECT_EQ(out(2), "built\nfile\nmade\n");
  ASSERT_EQ(verdict["services"].items().size(), 3U);
  for (const auto& service : verdict["services"].items()) {
    EXPECT_EQ(service["status"].text(), "ready");
    EXPECT_EQ(service["sandbox"]["cleanup"].text(), "confirmed");
    EXPECT_EQ(service["sandbox"]["enforcement"].text(),
              verdict["commands"].items()[0]["sandbox"]["enforcement"].text());
  }
  EXPECT_TRUE(has(verdict["services"].items()[2]["log"].text(), "Read-only file system"));
}

TEST_P(EachEngine, AServiceListensAtPort80) {
  write(".cordon.yml",
        with_services("services: {web: {command: httpd -f -h /bin, ready: {port: 80}}}\n", "web",
                      "['wget -q --spider web/sh']"));
  const auto verdict = verdict_of({});
  EXPECT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
}

TEST_P(Core, ServicesEndAfterAKillOfCordon) {
  write(".cordon.yml", with_services(cat(web, "  other: {command: sleep 600, workspace: true}\n"),
                                     "web, other", "['echo up; sleep 600']"));
  Running running = start_cordon({"verify", "-v"});
  while (running.read_line() != "  | up") {
  }
  EXPECT_EQ(split(containers(), '\n').size(), is_cluster() ? 2U : 3U);
  running.signal(SIGKILL);
  running.wait();
  EXPECT_TRUE(eventually([] { return containers().empty() && volumes().empty(); }));
}

TEST_P(EachEngine, AServiceRunsItsImagesEntrypointWithItsVolumesAndPort) {
  NEEDS(use_engine_client);
  const std::string image = load_image(parse_json(R"({
    "Entrypoint": ["/bin/sh", "-c", "echo \"$0|$1|$PWD|$MADE\" > /data/index.html && exec busybox httpd -f -p 7000 -h /data"],
    "Cmd": ["own", "words"], "WorkingDir": "/data", "Env": ["MADE=here", "PATH=/bin"],
    "Volumes": {"/data": {}}, "ExposedPorts": {"7000/tcp": {}, "7001/tcp": {}, "53/udp": {}}})"));
  for (const auto& [command, expected] :
       {std::pair("null", "own|words|/data|here\n"),
        {"\"first 'and $MADE'\"", "first|and $MADE|/data|here\n"}}) {
    write(".cordon.yml",
          with_services(cat("services:\n  app: {image: '", image, "', command: ", command, "}\n"),
                        "app", "['wget -qO- app:7000']"));
    const auto verdict = verdict_of({});
    ASSERT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
    EXPECT_EQ(verdict["commands"].items()[0]["stdout"]["text"].text(), expected);
  }
  engine({"rmi", image});
}

TEST_P(EachEngine, AServiceIsAsUnderDockerRunWithItsHealthCheckVolumeAndLowPort) {
  NEEDS(use_engine_client);
  // It is healthy only after its check's second try, and the lower of its ports stays closed.
  const std::string image =
      load_image(parse_json(R"({
    "Cmd": ["sh", "-c", "echo more >> /data/own/seed && exec busybox httpd -f -p 80 -h /data"],
    "Healthcheck": {"Test": ["CMD-SHELL", "cd /data; [ -f tried ] && touch healthy || ! touch tried"]},
    "Env": ["PATH=/bin"], "Volumes": {"/data": {}, "/absent": {}},
    "ExposedPorts": {"79/tcp": {}, "80/tcp": {}}})"),
                 "",
                 "mkdir -m 700 data/own; echo seed > data/own/seed; chmod 600 data/own/seed; "
                 "ln -s own/seed data/soft; ln data/own/seed data/hard");
  write(".cordon.yml",
        with_services(cat("services:\n  app: {image: '", image, "', ready: {timeout: 10s}}\n"),
                      "app", "['wget -qO- app:80/healthy app/soft app/hard']"));
  const auto verdict = verdict_of({});
  ASSERT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
  EXPECT_EQ(verdict["commands"].items()[0]["stdout"]["text"].text(), "seed\nmore\nseed\nmore\n");
  engine({"rmi", image});
}

TEST_P(EachEngine, AServicesProgramWithAFileCapabilityStartsAndHasNone) {
  NEEDS(use_engine_client);
  NEEDS(act_as_root);
  const std::string image = load_image(
      parse_json(
          R"({"Cmd": ["/bin/sh", "-c", "cat /proc/self/status > /tmp/status; exec /bin/httpd -f -h /tmp"],
                     "Env": ["PATH=/bin"], "ExposedPorts": {"80/tcp": {}}})"),
      "", "cp bin/busybox bin/httpd; setcap cap_net_bind_service,cap_net_raw=ep bin/httpd");
  write(".cordon.yml", with_services(cat("services:\n  app: {image: '", image, "'}\n"), "app",
                                     "['wget -qO- app/status | grep -c ^Cap.*0000000000000000']"));
  const auto verdict = verdict_of({});
  ASSERT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
  EXPECT_EQ(verdict["commands"].items()[0]["stdout"]["text"].text(), "5\n");
  engine({"rmi", image});
}

TEST_P(EachEngine, AServiceThatIsNotThereIsNotRunAndATestsOwnFailureIsAFail) {
  write(".cordon.yml", cat("image: ", busybox, R"(
services:
  fine: {command: sleep 600}
  broken: {command: echo its last words; exit 3, ready: {port: 8000}}
  deaf: {command: echo waiting; sleep 600, ready: {command: echo not yet; false, timeout: 1s}}
  absent: {image: localhost/cordon-test-absent}
  brief: {command: nc -l -p 8000, ready: {port: 8000}}
  closes: {command: nc -l -p 8000; sleep 600, ready: {port: 8000}}
  holder: {command: httpd -f -p 8000}
  late: {command: sleep 600, ready: {port: 8000, timeout: 2s}}
verification:
  broken: {services: [fine, broken], commands: [true]}
  deaf: {services: [deaf], commands: [true]}
  absent: {services: [absent], commands: [true]}
  cuts-short: {services: [brief], commands: [nc localhost 8000; sleep 600]}
  dies-last: {services: [brief], commands: [nc localhost 8000]}
  closes: {services: [closes], commands: [nc localhost 8000; false]}
  anothers-port: {services: [holder, late], commands: [true]}
  fails: {services: [fine], commands: [false]}
)"));
  const auto runs = verdict_of({"--all", "--jobs", "8"})["runs"].items();
  const Argv expected{"exited with 3. The end of its log:\nits last words",
                      "not ready in 1s: its ready command",
                      "is not present",
                      "'brief' exited with 0 during the run",
                      "'brief' exited with 0 during the run",
                      "stopped listening at port 8000",
                      "'late' was not ready in 2s"};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(runs.at(i)["basis"].text(), "service-failed") << i;
    EXPECT_TRUE(has(runs.at(i)["detail"].text(), expected[i]));
  }
  EXPECT_TRUE(runs[0]["commands"].items().empty());
  EXPECT_EQ(runs[2]["reason"]["code"].text(), "image-missing");
  EXPECT_EQ(runs[7]["status"].text(), "fail");
}

TEST_P(EachEngine, AServiceHasTheMemoryLimitAndItsLossIsNoFail) {
  NEEDS(use_engine_client);
  NEEDS(limit_memory);
  write(".cordon.yml",
        with_services("services:\n  big: {command: dd if=/dev/zero of=/dev/null bs=200M count=1, "
                      "ready: {port: 1}}\n",
                      "big", "[true]"));
  EXPECT_TRUE(has(verdict_of({"--memory", "64M"})["detail"].text(), "--memory raises its limit"));

  write(".cordon.yml",
        with_services(web, "web",
                      "['echo up; while wget -q --spider web:8000; do sleep 0.1; done; false']"));
  const std::string job = host::new_id();
  Running running = start_cordon({"verify", "-v", "--job", job});
  while (running.read_line() != "  | up") {
  }
  run_program({engine_name(), "kill",
               engine({"ps", "-q", "--filter=label=cordon.service=web",
                       "--filter=label=cordon.job=" + job})});
  const Ran ran = running.finish();
  EXPECT_EQ(ran.status, 125);
  EXPECT_TRUE(has(ran.out, "not_run (service-failed): service 'web'"));
}

TEST_P(EachEngine, AServiceThatIsNotConfinedAsPlannedRunsNothing) {
  NEEDS(use_engine_client);
  write(".cordon.yml",
        with_services("services:\n  db: {command: echo ran, writable: [/data]}\n", "db", "[true]"));
  for (const auto& [edit, problem] :
       {std::pair("[[ $a != --network=container:* ]] || a=--network=none", "network is another"),
        {"[[ $a != *=/data* ]] || a=${a//size=/size=1}", "with a limited size"}}) {
    const auto verdict = verdict_of({"--engine", wrapper(edit)});
    EXPECT_EQ(verdict["reason"]["code"].text(), "not-enforced");
    EXPECT_TRUE(has(verdict["detail"].text(), problem));
    EXPECT_EQ(verdict["services"].items().at(0)["log"].text(), "");
  }
}

TEST_P(EachEngine, ALinkInAnImageCannotLeadAWritableFolderOverTheSandbox) {
  NEEDS(use_engine_client);
  const std::string image = "localhost/cordon-test:" + host::new_id();
  sh(cat("mkdir -p image/bin image/workspace; cp /bin/busybox image/bin/sh; ln -s /workspace "
         "image/data; tar -C image -c . | ",
         engine_name(), " import - ", image),
     root);
  write(".cordon.yml", with_services(cat("services:\n  db: {image: '", image,
                                         "', command: echo ran, writable: [/data]}\n"),
                                     "db", "[true]"));
  const auto verdict = verdict_of({});
  EXPECT_TRUE(has(verdict["detail"].text(), "the writable '/data' leads to '/workspace'"));
  EXPECT_EQ(verdict["services"].items().at(0)["log"].text(), "");
  engine({"rmi", image});
}

TEST_P(AnyEngine, OpenShellAndKeepHaveTheProfilesServicesVariablesAndSetup) {
  write(".cordon.yml", cat("image: ", busybox, web, R"(
  brief: {command: nc -l -p 8001, ready: {port: 8001}, workspace: true}
verification:
  default:
    services: [web, brief]
    matrix: {env: {AT: ["web:8000", elsewhere]}}
    setup: [wget -q $AT]
    commands: [false]
)"));
  const std::string script = "cat index.html; wget -qO- $AT";
  EXPECT_EQ(cordon({"shell", "--profile", "default"}, {.input = script}).out, "hello\nhello\n");
  const std::string kept = verdict_of({"--keep", "default[AT=web:8000]"})["kept"].text();
  const std::string opened = detach({"open", "--profile", "default"});
  for (const std::string& id : {kept, opened}) {
    EXPECT_EQ(output_of(script, {"--in", id}), "hello\nhello");
    output_of("nc localhost 8001", {"--in", id});
    EXPECT_TRUE(eventually([&] {
      return has(cordon({"run", "--in", id, "--", "true"}).err, "service 'brief' exited with 0");
    }));
    EXPECT_EQ(cordon({"close", id}).status, 0);
  }
  const Ran refused = cordon({"open", "--profile", "default[AT=elsewhere]"});
  EXPECT_EQ(refused.status, 125);
  EXPECT_TRUE(has(refused.err, "the profile's setup ('wget -q $AT') exited with 1"));
}

}  // namespace
}  // namespace cordon::test
