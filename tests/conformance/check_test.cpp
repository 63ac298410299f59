// cordon check: a project's policy scripts run in the sandbox, and only data comes back.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

/// One entry of `checks`, whose program is the file NAME.py.
std::string python_check(const std::string& name, const std::string& more = "") {
  return cat("  - {name: ", name, ", command: [python3, ", name, ".py]", more, "}\n");
}

TEST_P(AnyEngine, APolicySetsItsMarkerOnTheHostButNotUnderCheck) {
  write("tls.py", cat(R"(import json, os, sys, threading
try:
    open(")",
                      root / "marker", R"(", "w")
except OSError:
    pass
thread = threading.Thread(target=print, args=[json.dumps([
    {"check_id": "tls", "severity": "error", "message": os.environ["CORDON_ENV"], "entity": name, "file": "a b.tf", "line": 3}
    for name in json.load(sys.stdin)])])
thread.start()
)"));
  write(".cordon.yml", "checks:\n" + python_check("tls"));
  const Setting setting{.env = {{"CORDON_ENV", "prod"}}, .input = R"(["zeta", "alpha"])"};
  const Ran checked = cordon({"check", "--json", "--input", "-", "--env-name", "prod"}, setting);
  EXPECT_EQ(checked.status, 1);
  EXPECT_FALSE(fs::exists(root / "marker"));

  const document::Value direct = run_program({"python3", "tls.py"}, in_workspace(setting)).json();
  EXPECT_TRUE(fs::exists(root / "marker"));
  EXPECT_EQ(
      replace_all(document::serialize(checked.json()["diagnostics"]), R"("check":"tls",)", ""),
      document::serialize(direct));
}

TEST_P(EachEngine, WhatACheckMayNotDoFailsUnderItsName) {
  NEEDS(see_host_files);
  write_file(root / "outside", "secret");
  write("reads.py", cat("open('", root / "outside", "'); print('[]')"));
  write("writes.py", "open('report.txt', 'w'); print('[]')");
  write("spawns.py", "import subprocess; subprocess.run(['true']); print('[]')");
  write("dials.py",
        "import socket; assert [n for _, n in socket.if_nameindex()] == ['lo']; print('[]')");
  write("peeks.py", "import os; assert not {'HOST_SECRET'} & set(os.environ); print('[]')");
  write(".cordon.yml", cat("checks:\n", python_check("reads"), python_check("writes"),
                           python_check("spawns"), python_check("dials"), python_check("peeks")));
  write_operator_config("mode: scratch\nnetwork: host\nenv: {HOST_SECRET: x}\n");
  const Ran ran = cordon({"check", "--json"}, {.env = {{"HOST_SECRET", "1"}}});
  EXPECT_EQ(ran.status, 2);
  const std::string detail = ran.json()["detail"].text();
  EXPECT_TRUE(has(detail, "reads exited with 1"));
  EXPECT_TRUE(has(detail, "writes exited with 1: filesystem denied"));
  EXPECT_TRUE(has(detail, "spawns exited with 1: spawn denied"));
  EXPECT_TRUE(lacks(detail, "dials") && lacks(detail, "peeks")) << detail;
  EXPECT_FALSE(fs::exists(workspace / "report.txt"));
}

TEST_P(AnyEngine, ACheckThatMaySpawnIsNotHeldUpByItsChild) {
  write("spawns.py", "import subprocess; subprocess.Popen(['sleep', '600']); print('[]')");
  write(".cordon.yml", "checks:\n" + python_check("spawns", ", allow_spawn: true"));
  EXPECT_EQ(cordon({"check"}).status, 0);
  const Ran overridden = cordon({"check", "--no-spawn"});
  EXPECT_EQ(overridden.status, 2);
  EXPECT_TRUE(has(overridden.out, "spawn denied"));
}

TEST_P(AnyEngine, NoBrokenAnswerIsAPass) {
  write(".cordon.yml", R"(checks:
  - {name: good, command: [echo, '[{"check_id": "a", "severity": "info", "message": "::error::x"}]']}
  - {name: silent, command: ["true"]}
  - {name: tls, command: [echo, '[{"check_id": "a", "severity": "fatal", "message": "m"}]']}
  - {name: endless, command: ["yes"]}
  - {name: crash, command: [sh, -c, 'echo []; kill -SEGV $$']}
  - {name: slow, command: [sh, -c, 'echo []; exec sleep 100'], timeout: 200ms}
)");
  const Ran ran = cordon({"check"});
  EXPECT_EQ(ran.status, 2);
  for (const char* part :
       {"info: ::error::x [good/a]", "silent printed nothing", "tls [0].severity",
        "endless printed more than 4 MiB", "crash was killed by SIGSEGV", "slow timed out"})
    EXPECT_TRUE(has(ran.out, part));
}

TEST_P(AnyEngine, EveryCheckGetsAllOfTheLargestInput) {
  write("size.py",
        "import sys; assert sum(map(len, iter(lambda: sys.stdin.buffer.read(1 << 20), b''))) == "
        "256 << 20; print('[]')");
  write(".cordon.yml", "checks:\n  - {name: deaf, command: [echo, '[]']}\n" + python_check("size"));
  sh("truncate -s 256M input", root);
  EXPECT_EQ(cordon({"check", "--input", root / "input"}).status, 0);
  sh("truncate -s +1 input", root);
  const Ran refused = cordon({"check", "--input", root / "input"});
  EXPECT_EQ(refused.status, 125);
  EXPECT_TRUE(has(refused.out, "larger than 256 MiB"));
}

TEST_P(AnyEngine, AMissingProgramIsAnErrorAndTheOtherChecksStillRun) {
  write(".cordon.yml",
        "checks: [{name: typo, command: [policy/absent]}, {name: next, command: [cat, answer]}]");
  write("answer", R"([{"check_id": "a", "severity": "error", "message": "found"}])");
  const Ran ran = cordon({"check", "--json"});
  EXPECT_EQ(ran.status, 2) << ran;
  EXPECT_TRUE(has(ran.json()["detail"].text(), "typo"));
  EXPECT_EQ(ran.json()["diagnostics"].items().size(), 1U);
}

}  // namespace
}  // namespace cordon::test
