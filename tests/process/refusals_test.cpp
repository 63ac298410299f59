// Bad input and operator policy: each is refused, with its field named, before anything is spawned.
#include <sys/socket.h>
#include <sys/un.h>

#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class Refusals : public Fixture {
 protected:
  void expect_refused(const Argv& arguments, const std::string& code, const std::string& named,
                      Setting setting = {}) {
    setting.env.emplace("CORDON_ENGINE", script("engine", cat("touch ", root / "spawned")));
    setting.env.emplace("XDG_CACHE_HOME", root / "cache");
    const Ran ran = cordon(Argv{"run", "--json"} + arguments, setting);
    EXPECT_EQ(ran.status, 125) << ran;
    const document::Value result = ran.json();
    EXPECT_EQ(brief(result), "not_started " + code) << ran;
    EXPECT_TRUE(has(result["reason"]["message"].text(), named));
    EXPECT_NE(result["reason"]["remedy"].text(), "");
    EXPECT_TRUE(lacks(document::serialize(result["reason"]), "danger"));
    EXPECT_FALSE(fs::exists(root / "spawned")) << ran;
  }
  void expect_invalid(const Argv& options, const std::string& named) {
    expect_refused(options + Argv{"--", "true"}, "invalid-request", named);
  }
};

TEST_F(Refusals, BadFlags) {
  expect_invalid({"--no-such-flag"}, "--no-such-flag");
  expect_invalid({"--timeout"}, "--timeout");
  expect_invalid({"--json=1"}, "--json");
  for (const char* value : {"", "soon", "-1", "0", "1e3", "5x", "99999999999d"})
    expect_invalid({"--timeout", value}, "timeout");
  for (const char* value : {"lots", "-1", "0", "1K", "1.5", "99999999T"})
    expect_invalid({"--memory", value}, "memory");
  for (const char* value : {"0", "-1", "1.5", "99999999999"})
    expect_invalid({"--pids", value}, "pids");
  for (const char* value : {"0", "nan", "x"}) expect_invalid({"--cpus", value}, "cpus");
  for (const char* value : {"1A=x", "=x", "A B=x", "A*"}) expect_invalid({"-e", value}, "env");
  for (const char* value :
       {"", "-v", "a b", "Upper", "oci:/tmp/x", "dir:x", "docker-archive:x.tar", "docker://x"}) {
    expect_invalid({"--image=" + std::string(value)}, "image");
  }
  expect_invalid({"--mode", "readonly"}, "mode");
  expect_invalid({"--network", "container:x"}, "network");
  expect_invalid({"--user", "root"}, "user");
  expect_invalid({"--label", "cordon.run=x"}, "label");
  expect_invalid({"--engine", "podmna"}, "engine");
  expect_invalid({"--hide", "../x"}, "hide");
  expect_invalid({"--result", root / "missing/result"}, "--result");
}

TEST_F(Refusals, BadPools) {
  const std::pair<Argv, const char*> cases[] = {
      {{}, "start, status or stop"},
      {{"start", "--size", "0"}, "size"},
      {{"start", "--size", "65"}, "size"},
      {{"start", "--size", "99999999999"}, "size"},
      {{"start", "--idle-timeout", "0"}, "idle-timeout"},
      {{"start", "--mode", "danger-full-access"}, "nothing to start ahead"},
      {{"start", "--engine", "kubernetes"}, "cordon open"},
      {{"start", "--profile", "absent"}, "no profile 'absent'"},
      {{"status", "--size", "1"}, "--size"},
      {{"stop", "../runs"}, "no pool with the id"}};
  for (const auto& [words, named] : cases) {
    const Ran ran = cordon(Argv{"pool"} + words);
    EXPECT_EQ(ran.status, 125) << ran;
    EXPECT_TRUE(has(ran.err, named));
  }
  EXPECT_FALSE(fs::exists(root / "spawned"));
  EXPECT_EQ(cordon({"pool", "stop"}).out, "stopped 0 pools\n");
}

TEST_F(Refusals, BadCommands) {
  expect_refused({}, "invalid-request", "one command");
  expect_refused({"--"}, "invalid-request", "blank");
  expect_refused({"--", " "}, "invalid-request", "blank");
  expect_refused({"-c", " \n"}, "invalid-request", "blank");
  expect_refused({"ls", "-l"}, "invalid-request", "after --");
  expect_invalid({"-c", "true"}, "one command");
}

TEST_F(Refusals, BadPaths) {
  write("file", "");
  fs::create_directory_symlink(root, workspace / "out");
  fs::create_directories(root / "new\nline");
  for (const char* folder : {"missing", "file"}) expect_invalid({"-w", folder}, "workspace");
  for (const char* folder : {"missing", "file", "..", "/workspace/..", "out"})
    expect_invalid({"--workdir", folder}, "workdir");
  for (const char* mount :
       {"missing", "file:relative", "file:/proc/x", "file:/", "file:/workspace", "file:/x:ro",
        "file:/workspace/missing", "file:/workspace/out/x", "file:/.cordon/supervisor"}) {
    expect_invalid({"--mount", mount}, "mount");
  }
  expect_invalid({"--toolchain", "file"}, "toolchain");
  expect_invalid({"--result", "out/result"}, "link out of the workspace");
  expect_invalid({"-w", root / "new\nline"}, "control character");
  expect_refused({"--", "true"}, "invalid-request", "only when it is named",
                 {.env = {{"HOME", workspace}}});
}

TEST_F(Refusals, ALinkInTheWorkspaceCannotChooseWhatIsMounted) {
  fs::create_directories(root / "private/keys");
  fs::create_directory_symlink(root / "private", workspace / "out");
  for (const char* mount : {"out:/out", "./out/keys/:/out"}) {
    const document::Value result = result_of("true", {"--mount-rw", mount});
    EXPECT_EQ(brief(result), "not_started invalid-request");
    EXPECT_TRUE(has(result["reason"]["message"].text(), "out' is a link"));
  }
}

TEST_F(Refusals, BadRequestDocuments) {
  const std::pair<std::string, const char*> cases[] = {
      {"{\n\"argv\": [", "line 2"},
      {"[]", "object"},
      {R"({"argv": "ls"})", "argv: expected a list"},
      {R"({"argv": ["ls", 1]})", "argv[1]"},
      {R"({"argv": ["a\u0000b"]})", "argv[0]"},
      {R"({"argv": ["ls"], "shell": "ls"})", "exactly one"},
      {R"({"shell": "ls", "shell": "rm"})", "shell: duplicate"},
      {R"({"shell": "ls", "network": "host"})", "network: unknown key"},
      {R"({"shell": "ls", "env": {"A": null}})", "env.A"},
      {R"({"shell": "ls", "timeout": "x"})", "timeout"},
      {R"({"shell": "ls", "mode": "open"})", "mode"},
      {std::string(2U << 20U, ' '), "1 MiB"},
      {std::string(100000, '['), "line 1"},
  };
  for (const auto& [document, named] : cases)
    expect_refused({"--request", "-"}, "invalid-request", named, {.input = document});
  expect_refused({"--request", "/dev/zero"}, "invalid-request", "1 MiB");
}

TEST_F(Refusals, ARequestCanOnlyNarrow) {
  for (const char* mode : {"scratch", "workspace-write", "danger-full-access"}) {
    expect_refused({"--request", "-"}, "policy-denied", "mode",
                   {.input = cat(R"({"shell": "true", "mode": ")", mode, "\"}")});
  }
  expect_refused({"--timeout", "5s", "--request", "-"}, "policy-denied", "timeout",
                 {.input = R"({"shell": "true", "timeout": 6})"});
}

TEST_F(Refusals, MaxModeHoldsAgainstFlags) {
  write_operator_config("max_mode: scratch\n");
  for (const char* mode : {"workspace-write", "danger-full-access"}) {
    expect_refused({"--mode", mode, "--", "touch", "marker"}, "policy-denied", "scratch");
  }
  EXPECT_FALSE(fs::exists(workspace / "marker"));
}

TEST_F(Refusals, ABrokenOperatorFileNeverFallsBack) {
  for (const char* content : {"max_mode: [", "max_mode: strict", "max_mode:", "maxmode: scratch",
                              "mode: danger-full-access"}) {
    write_operator_config(content);
    expect_refused({"--", "true"}, "policy-invalid", "config.yml: line 1");
  }
  const fs::path file = root / "config/cordon/config.yml";
  fs::remove(file);
  fs::create_symlink("nowhere", file);
  expect_refused({"--", "true"}, "policy-invalid", "config.yml");
  fs::remove(file);
  fs::create_directory(file);
  expect_refused({"--", "true"}, "policy-invalid", "config.yml");
}

TEST_F(Refusals, EngineSocketsCannotBeMountedEvenThroughAParent) {
  fs::create_directories(root / "run/deep");
  const std::string path = root / "run/deep/api.sock";
  const os::Fd listener(::socket(AF_UNIX, SOCK_STREAM, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  fs::create_directory_symlink("run", root / "alias");
  for (const Argv& option :
       {Argv{"--mount", path + ":/s"}, Argv{"--mount-rw", cat(root / "run", ":/r")},
        Argv{"--toolchain", root / "alias"}, Argv{"-w", root / "run"}}) {
    expect_refused(option + Argv{"--", "true"}, "policy-denied", "engine socket",
                   {.env = {{"DOCKER_HOST", "unix://" + path}}});
  }
}

TEST_F(Refusals, PeopleAreToldThatNothingRanAndTheirTextStaysText) {
  const Ran ran = cordon({"run", "--timeout", "\033[2J\n::error::{}%s", "--", "true"});
  EXPECT_EQ(ran.out, "");
  EXPECT_TRUE(has(ran.err, "'\\x1b[2J\\n::error::{}%s'"));
  EXPECT_TRUE(has(ran.err, "nothing was executed"));
}

TEST_F(Refusals, ARefusalReplacesAnEarlierResultFile) {
  write("result", "an earlier pass");
  cordon({"run", "--result", "result", "--memory", "x", "--", "true"});
  EXPECT_EQ(brief(parse_json(read_file(workspace / "result"))), "not_started invalid-request");
}

TEST_F(Refusals, AMistypedFlagReplacesAnEarlierReport) {
  for (const auto& [subcommand, flag, said] :
       {std::tuple("run", "--result", "not_started"),
        std::tuple("start", "--result", "not_started"),
        std::tuple("verify", "--junit", "errors=\"1\""),
        std::tuple("check", "--sarif", "\"executionSuccessful\":false")}) {
    write("report", "passed");
    EXPECT_EQ(cordon({subcommand, "--tiemout=5m", flag, "report"}).status, 125);
    EXPECT_TRUE(has(read_file(workspace / "report"), said)) << subcommand;
  }
  expect_invalid({"-iz"}, "'-z' is not an option");
}

TEST_F(Refusals, AReportNeverReplacesAnInput) {
  write("plan.json", "{}");
  EXPECT_TRUE(
      has(cordon({"check", "--input", "plan.json", "--sarif", "./plan.json"}).err, "--input"));
  EXPECT_EQ(read_file(workspace / "plan.json"), "{}");
}

TEST_F(Refusals, TheHostTakesNoLimitThatItCannotKeep) {
  for (const char* option : {"--network=none", "--memory=1G", "--pids=9", "--cpus=1"})
    expect_invalid({"--mode", "danger-full-access", option}, "no effect outside a container");
}

}  // namespace
}  // namespace cordon::test
