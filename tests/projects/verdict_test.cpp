// The stages of a verification, and what its verdict keeps and shows.
#include "projects/project.hpp"
#include "support/mcp_client.hpp"

namespace cordon::test {
namespace {

TEST_P(Project, PreflightDecidesOnWhatNoCommandWrote) {
  for (const std::string& config : {profile("[true]", "requires: [absent-tool]"),
                                    profile("[true, 'A=1 absent-tool --flag']")}) {
    write(".cordon.yml", config);
    EXPECT_TRUE(gives("tool-missing"));
    EXPECT_TRUE(last["commands"].items().empty());
  }
  write("test.sh", "echo 'sh: 1: node: not found' >&2; exit 127\n");
  write(".cordon.yml", profile("[sh test.sh]"));
  EXPECT_TRUE(gives("fail"));
  write(".cordon.yml", profile("[cp /bin/true made, ./made, absent-tool || true]"));
  EXPECT_TRUE(gives("pass"));
  write(".cordon.yml", profile("[chmod 644 ., exit 1]"));
  EXPECT_TRUE(gives("fail"));
}

TEST_P(Project, ACommandOfSeveralLinesStopsAtItsFirstFailure) {
  write(
      ".cordon.yml",
      profile(
          R"(["false; yes | head -n 1\n", "yes | head -n 1\nfalse || true", "false\necho reached"])"));
  EXPECT_TRUE(gives("fail"));
  EXPECT_EQ(last["commands"].items().at(2)["stdout"]["text"].text(), "");
  write(".cordon.yml", profile("[true]", R"(setup: ["false\ntrue"])"));
  EXPECT_TRUE(gives("setup-failed"));
}

TEST_P(Project, AListOfChangesThatFitsNoVariableIsInItsFile) {
  write(".cordon.yml",
        profile("['wc -l < $CORDON_CHANGED_PRODUCTION_LIST; cat $CORDON_CHANGED_TEST_LIST']"));
  commit();
  for (int i = 0; i < 3200; ++i) write(cat("packages/app/src/components/Component", i, ".tsx"), "");
  EXPECT_TRUE(gives("pass", {"--base", "HEAD"}));
  EXPECT_EQ(last["commands"].items().at(0)["stdout"]["text"].text(), "3200\n");
  write("lint.sh", "for f in $CORDON_CHANGED_PRODUCTION_FILES; do lint $f; done");
  EXPECT_TRUE(gives("config-error", {"--base", "HEAD"}));
}

TEST_P(AnyEngineProject, AFileOfLfsIsItsContentForTheBaseAndTheControl) {
  on_host(
      "git init -q -b main; git lfs install --skip-repo; git lfs track '*.dat'; seq 1000 > a.dat; "
      "echo good > state");
  write(".cordon.yml", profile("[grep -x 1000 a.dat, grep good state]"));
  on_host(
      "git add .; git -c user.name=a -c user.email=a@a commit -qm first; touch -d tomorrow a.dat; "
      "echo bad > state");
  EXPECT_TRUE(gives("fail", {"--base", "HEAD", "--control"}));
  EXPECT_EQ(document::serialize(last["changes"]["production_files"]), R"(["state"])");
  EXPECT_EQ(last["control"]["status"].text(), "pass") << last["control"]["detail"].text();
  on_host("sed -i s/999/998/ a.dat");
  EXPECT_TRUE(gives("fail", {"--base", "HEAD"}));
  EXPECT_EQ(document::serialize(last["changes"]["production_files"]), R"(["a.dat","state"])");
}

TEST_P(AnyEngineProject, TheControlInAPartialCloneSaysHowToFetchItsFiles) {
  write(".cordon.yml", profile("[grep good state]"));
  for (const char* state : {"good", "bad"}) {
    write("state", state);
    commit();
  }
  on_host(cat("git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://",
              workspace, " ../partial"));
  workspace = root / "partial";
  const Argv controlled{"--control", "--base", "HEAD~"};
  EXPECT_TRUE(gives("fail", controlled));
  const std::string advice = last["control"]["detail"].text();
  EXPECT_TRUE(lacks(advice, "repair"));
  on_host(cat(split(advice, '\'').at(1)));
  EXPECT_TRUE(gives("fail", controlled));
  EXPECT_EQ(last["control"]["status"].text(), "pass");
}

TEST_P(AnyEngineProject, SetupRunsFirstAndItsFailureIsNotRun) {
  write(".cordon.yml", profile("[test -e made]", "setup: [touch made]"));
  EXPECT_TRUE(gives("pass"));
  EXPECT_EQ(last["setup"].items().at(0)["command"].text(), "touch made");
  write(".cordon.yml", profile("[true]", "setup: ['echo the cause; exit 3']"));
  EXPECT_TRUE(gives("setup-failed"));
  EXPECT_TRUE(has(detail(), "the cause"));
  EXPECT_EQ(document::serialize(last["not_reached"]), R"(["true"])");
}

TEST_P(Project, WithoutAConfigTheCommandsAreDrafted) {
  write("Makefile", "test:\n\tgrep good state\n");
  for (const auto& [state, status] : {std::pair("good", "pass"), {"bad", "fail"}}) {
    write("state", state);
    EXPECT_TRUE(gives(status));
  }
}

TEST_P(Project, ControlSaysWhetherTheMergeBaseFailsToo) {
  write_all({{".cordon.yml", profile("[cat node_modules/a .env, grep good state]")},
             {".gitignore", "node_modules\n.env\n"},
             {".env", ""},
             {"node_modules/a", ""},
             {"state", "good"}});
  commit();
  const Argv controlled{"--control", "--base", "HEAD", "--show", workspace / ".env"};
  EXPECT_TRUE(gives("pass", controlled));
  EXPECT_TRUE(last["control"].is_null());
  write("state", "bad");
  EXPECT_TRUE(gives("fail", controlled));
  EXPECT_EQ(last["control"]["status"].text(), "pass") << last["control"]["detail"].text();
  commit();
  EXPECT_TRUE(gives("fail", controlled));
  EXPECT_EQ(last["control"]["status"].text(), "fail");
  EXPECT_TRUE(gives("config-error", {"--control"}));
}

TEST_P(AnyEngineProject, AReportThatNoCommandWroteIsLeftOut) {
  write("old.xml", "<testsuite><testcase name='old'/></testsuite>");
  write(".cordon.yml",
        profile("['cp old.xml new.xml; echo \"<a\" > broken.xml']", "reports: ['*.xml']"));
  EXPECT_TRUE(gives("pass"));
  EXPECT_EQ(last["tests"]["total"].text(), "1");
  EXPECT_TRUE(has(warnings(), "'old.xml' was left out"));
  EXPECT_TRUE(has(warnings(), "'broken.xml' was left out"));
}

TEST_P(AnyEngineProject, ATerminalShowsTheRunningCommandsLastLine) {
  Fifo gate(root / "gate");
  write(".cordon.yml", profile("['echo first; echo sec\"\"ond; read x < /gate']"));
  Running running(
      {"script", "-qec", cat(shell_word(cordon_path()), " verify --mount ", gate.path(), ":/gate"),
       "/dev/null"},
      in_workspace({.env = {{"SHELL", "/bin/sh"}, {"TERM", "xterm"}}}), os::make_pipe());
  for (std::string shown; !contains(shown, "s  second");) {
    const std::string more = running.read_some();
    ASSERT_NE(more, "") << shown;
    shown += more;
  }
  gate.open_gate();
  EXPECT_EQ(running.finish().status, 0);
}

TEST_P(Project, OnlyItsOwnFlagsGiveAVerificationAModeOrANetwork) {
  write(".cordon.yml", profile("[touch made, 'test $(ls /sys/class/net) = lo']"));
  write_operator_config("mode: workspace-write\nnetwork: bridge\n");
  EXPECT_TRUE(gives("pass"));
  EXPECT_EQ(last["mode"].text() + last["network"].text(), "scratchnone");
  McpClient client({"--network", "host"}, in_workspace());
  client.send(1, "tools/call", R"({"name": "verify", "arguments": {}})");
  last = client.next()["result"]["structuredContent"];
  EXPECT_EQ(last["status"].text() + last["network"].text(), "passnone");
  EXPECT_FALSE(fs::exists(workspace / "made"));

  write(".cordon.yml", profile("[touch made]"));
  EXPECT_TRUE(gives("pass", {"--mode", "workspace-write", "--network", "host"}));
  EXPECT_EQ(last["mode"].text() + last["network"].text(), "workspace-writehost");
  EXPECT_TRUE(fs::exists(workspace / "made"));
}

TEST_P(AnyEngineProject, ALongProfileKeepsLittleOutputButAllOfTheFailedCommands) {
  write(".cordon.yml", profile(cat("[&a printf %50000s, ", join(Argv(59, "*a"), ", "),
                                   ", printf %50000s; false]")));
  const auto kept = [&] {
    std::size_t sum = 0;
    for (const document::Value& done : last["commands"].items())
      sum += done["stdout"]["text"].text().size();
    return sum;
  };
  constexpr std::size_t each = 50'000;
  EXPECT_TRUE(gives("fail"));
  EXPECT_EQ(kept(), (1U << 20U) + each);
  EXPECT_EQ(last["commands"].items().back()["stdout"]["dropped"].text(), "0");
  EXPECT_TRUE(gives("fail", {"--max-output", "64K"}));
  EXPECT_EQ(kept(), 61 * each);

  McpClient client({}, in_workspace());
  client.send(1, "tools/call", R"({"name": "verify", "arguments": {}})");
  last = client.next()["result"]["structuredContent"];
  EXPECT_EQ(kept(), (16U << 10U) + each);
}

TEST_P(AnyEngineProject, ACheckReportKeepsItsErrorsAndItsOverallTimeout) {
  write("many.py", R"(import json, sys
print(json.dumps([{"check_id": "a", "severity": sys.argv[1], "message": "m"}] * int(sys.argv[2]))))");
  write(".cordon.yml",
        "checks:\n- {name: a, command: [python3, many.py, info, 20000]}\n"
        "- {name: b, command: [python3, many.py, error, 1]}\n");
  const document::Value report = cordon({"check", "--json"}).json();
  EXPECT_EQ(report["diagnostics"].items().size(), 20'000U);
  EXPECT_EQ(report["diagnostics"].items().back()["severity"].text(), "error");
  EXPECT_TRUE(has(report["detail"].text(), "20001 diagnostics"));
  McpClient client({}, in_workspace());
  client.send(1, "tools/call", R"({"name": "check", "arguments": {}})");
  last = client.next()["result"]["structuredContent"];
  EXPECT_EQ(last["diagnostics"].items().size(), 1000U);
  EXPECT_EQ(last["diagnostics"].items().back()["severity"].text(), "error");
  EXPECT_TRUE(has(last["summary"].text(), "most severe of 20000"));

  write(".cordon.yml",
        "checks:\n- {name: a, command: [sleep, 100]}\n- {name: b, command: [sleep, 100]}\n");
  const Ran ran = cordon({"check", "--overall-timeout", "200ms"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_TRUE(has(ran.out, "budget of 200ms ran out, with 1 check not reached"));
}

}  // namespace
}  // namespace cordon::test
