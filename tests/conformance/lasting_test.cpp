// Processes that last: beside each other, and beside a sandbox's queue.
#include <csignal>

#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

constexpr const char* count_processes = "set -- /proc/[0-9]*; echo $#";

TEST_P(Core, AServerInAWarmSandboxAnswersLaterCalls) {
  write("page", "hello\n");
  const std::string id = detach({"open"});
  const std::string server =
      detach({"start", "--in", id, "--", "python3", "-um", "http.server", "--bind", "127.0.0.1"});
  Running log = start_cordon({"logs", server, "--follow"});
  EXPECT_TRUE(has(log.read_line(), "Serving HTTP"));
  for (int call = 0; call < 2; ++call) {
    const document::Value result = result_of(
        R"(python3 -c 'import urllib.request as r; print(r.urlopen("http://127.0.0.1:8000/page").read())')",
        {"--in", id});
    EXPECT_EQ(result["stdout"]["text"].text(), "b'hello\\n'\n");
    EXPECT_TRUE(lacks(document::serialize(result["warnings"]), "killed"));
  }
  const Ran waited = cordon({"wait", server, "--timeout", "10ms", "--json"});
  EXPECT_EQ(cat(waited.status, waited.json()["state"].text()), "124running");
  EXPECT_EQ(cordon({"ps", "--json"}).json()["runs"].items().at(1)["in"].text(), id);
  EXPECT_EQ(cordon({"close", id, "--json"}).json()["cleanup"].text(), "confirmed");
  EXPECT_EQ(brief(cordon({"wait", server, "--json"}).json()), "cancelled");
  EXPECT_TRUE(has(cordon({"logs", server, "--stderr"}).out, "GET /page"));
}

TEST_P(EachEngine, AHundredProcessesAtOnceEachGetTheirOwnBytesAndCode) {
  Sandbox sandbox = value_or_throw(Sandbox::open(policy()));
  std::vector<Process> processes;
  processes.reserve(100);
  for (int i = 0; i < 100; ++i)
    processes.push_back(
        value_or_throw(sandbox.spawn(shell(cat("cat; echo e", i, " >&2; exit ", i)))));
  const auto bytes_for = [](int i) { return join(Argv(2000, cat(i)), "\n"); };
  for (int i = 99; i >= 0; --i) {
    EXPECT_TRUE(processes[i].write(bytes_for(i)));
    processes[i].close_input();
  }
  for (int i = 0; i < 100; ++i) {
    const Result result = processes[i].wait();
    EXPECT_EQ(brief(result), cat("exited ", i));
    EXPECT_TRUE(result.out.text() == bytes_for(i)) << i;
    EXPECT_EQ(result.err.text(), cat("e", i, "\n"));
  }
  EXPECT_EQ(sandbox.run(shell(count_processes)).out.text(), "2\n");
}

TEST_P(Core, AStreamThatNobodyReadsStallsNoOther) {
  Sandbox sandbox = value_or_throw(Sandbox::open(policy()));
  Process unread =
      value_or_throw(sandbox.spawn(shell("head -c 30M /dev/zero; echo done > /tmp/done")));
  const Request flood =
      shell("head -c 8M /dev/zero; head -c 8M /dev/zero >&2; test ! -e /tmp/done");
  const Result queued = sandbox.run(flood);
  const Result beside = value_or_throw(sandbox.spawn(flood)).wait();
  for (const Result& result : {queued, beside})
    EXPECT_EQ(cat(brief(result), " ", result.out.bytes() + result.err.bytes()),
              cat("exited 0 ", 16U << 20U));
  // A task that nobody reads holds the queue only until its timeout.
  Task held = sandbox.start({.argv = {"yes"}, .timeout = 200ms});
  EXPECT_EQ(brief(sandbox.start({.argv = {"true"}}).wait()), "exited 0");
  EXPECT_EQ(brief(held.wait()), "timed_out");
  std::size_t bytes = 0;
  while (const auto chunk = unread.read()) bytes += chunk->bytes.size();
  EXPECT_EQ(bytes, 30U << 20U);
}

TEST_P(Core, KillingOneProcessEndsItsWholeTreeAndNoOther) {
  NEEDS(see_host_files);
  shorten_grace();
  const std::string id = detach({"open"});
  Fifo first(workspace / "first");
  Fifo second(workspace / "second");
  Fifo third(workspace / "third");
  const std::string killed = detach({"start", "--in", id, "-c", stubborn_heartbeat("first")});
  const std::string other = detach({"start", "--in", id, "-c", stubborn_heartbeat("second")});
  Running queued = start_cordon({"run", "--in", id, "-c", stubborn_heartbeat("third")});
  for (Fifo* heart : {&first, &second, &third}) heart->expect_ticking();

  EXPECT_EQ(brief(cordon({"kill", killed, "--json"}).json()), "cancelled");
  EXPECT_TRUE(first.is_frozen());
  EXPECT_FALSE(second.is_frozen() || third.is_frozen());
  queued.signal(SIGTERM);
  queued.wait();
  EXPECT_TRUE(third.is_frozen());
  EXPECT_FALSE(second.is_frozen());

  const std::string short_lived =
      detach({"start", "--in", id, "--timeout", "100ms", "--", "sleep", "100"});
  EXPECT_EQ(brief(cordon({"wait", short_lived, "--json"}).json()), "timed_out");
  EXPECT_FALSE(second.is_frozen());
  EXPECT_EQ(cordon({"kill", other}).status, 0);
  EXPECT_EQ(output_of(count_processes, {"--in", id}), "2");
  cordon({"close", id});
}

TEST_P(EachEngine, WhatLosesItsSubreaperIsEndedAndTheQueueGoesOn) {
  NEEDS(see_host_files);
  Sandbox sandbox = value_or_throw(Sandbox::open(policy()));
  Fifo heart(workspace / "heart");
  Process process = value_or_throw(sandbox.spawn(
      shell("echo $PPID > /tmp/parent; kill -STOP $PPID; " + stubborn_heartbeat("heart"))));
  heart.expect_ticking();
  Fifo gate(workspace / "gate");
  Task queued = sandbox.start(shell("kill -KILL $(cat /tmp/parent); read x < gate; exit 3"));
  EXPECT_EQ(brief(process.wait()), "signaled SIGKILL");
  EXPECT_TRUE(heart.is_frozen());
  gate.open_gate();
  EXPECT_EQ(brief(queued.wait()), "exited 3");
}

TEST_P(EachEngine, ASiblingCannotReachTheChannelWhileProcessesStart) {
  // It looks at each new process for as long as that is still a copy of the supervisor.
  write("spy.py", R"(
import os, select, sys
seen = 0
print("ready", flush=True)
while not select.select([0], [], [], 0)[0]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if open(f"/proc/{pid}/comm").read() != "supervisor\n":
                continue
            seen += pid != "1"
            if "supervisor" in os.readlink(f"/proc/{pid}/exe"):
                sys.exit(f"{pid} was open to its user")
        except OSError:
            pass
print(seen)
)");
  Sandbox sandbox = value_or_throw(Sandbox::open(policy()));
  Process spy = value_or_throw(sandbox.spawn({.argv = {"python3", "spy.py"}}));
  spy.read();
  for (int round = 0; round < 200; ++round) {
    ASSERT_TRUE(sandbox.run({.argv = {"true"}}).succeeded());
    ASSERT_TRUE(value_or_throw(sandbox.spawn({.argv = {"true"}})).wait().succeeded());
  }
  EXPECT_EQ(sandbox.run(shell("cat /proc/self/oom_score_adj")).out.text(), "1000\n");
  EXPECT_NE(sandbox.run(shell("cat /proc/1/oom_score_adj")).out.text(), "1000\n");
  spy.close_input();
  const Result result = spy.wait();
  EXPECT_EQ(brief(result), "exited 0") << result.err.text();
  EXPECT_NE(result.out.text(), "ready\n0\n");
}

TEST_P(EachEngine, AKillForMemoryGoesToTheSiblingThatItHit) {
  NEEDS(limit_memory);
  Policy small = policy();
  small.limits.memory = 64_MiB;
  Sandbox sandbox = value_or_throw(Sandbox::open(small));
  const std::string hog = "python3 -c 'b = b\"x\" * (256 << 20)'";
  Process bystander = value_or_throw(sandbox.spawn(shell("cat; exit 1")));
  EXPECT_EQ(brief(value_or_throw(sandbox.spawn(shell(hog))).wait()), "out_of_memory");
  bystander.close_input();
  const Result innocent = bystander.wait();
  EXPECT_EQ(brief(innocent), "exited 1");
  EXPECT_TRUE(lacks(join(innocent.warnings, "\n"), "memory"));

  const Process idle = value_or_throw(sandbox.spawn({.argv = {"cat"}}));
  const Result unsure = sandbox.run(shell(hog + "; exit 2"));
  EXPECT_EQ(brief(unsure), "exited 2");
  EXPECT_TRUE(has(join(unsure.warnings, "\n"), "killed for memory while the command ran"));
}

}  // namespace
}  // namespace cordon::test
