// danger-full-access: the same outcomes and tree kill, on the host.
#include <csignal>
#include <thread>

#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST_F(HostMode, RunsInTheTreeAndSaysSo) {
  const document::Value result = result_of(
      "touch ../outside; pwd; echo $XDG_STATE_HOME $A; exit 125", on_host + Argv{"-eA=a,b"});
  EXPECT_EQ(brief(result), "exited 125");
  EXPECT_EQ(result["stdout"]["text"].text(), cat(workspace, "\n", root / "state", " a,b\n"));
  EXPECT_EQ(result["sandbox"]["mode"].text(), "danger-full-access");
  EXPECT_EQ(result["sandbox"]["enforcement"].text(), "none");
  EXPECT_EQ(result["sandbox"]["cleanup"].text(), "confirmed");
  EXPECT_TRUE(fs::exists(root / "outside"));
}

TEST_F(HostMode, HasTheSameOutcomes) {
  EXPECT_EQ(brief(run(policy, {.argv = {"no-such-program"}})), "not_started command-not-found");
  EXPECT_EQ(brief(run(policy, shell("kill -USR1 $$"))), "signaled SIGUSR1");
  EXPECT_EQ(brief(result_of("yes", on_host + Argv{"--kill-after-output", "1K"})), "output_limit");
  EXPECT_FALSE(run(policy, shell("echo Read-only file system >&2; false")).sandbox.denied);
}

TEST_F(HostMode, RefusesOptionsThatItCannotHonour) {
  EXPECT_EQ(brief(result_of("true", on_host + Argv{"--hide", ".env"})),
            "not_started invalid-request");
  EXPECT_EQ(brief(result_of("true", on_host + Argv{"--require-full"})), "not_started not-enforced");
}

TEST_F(HostMode, KillsADetachedTreeOnTimeoutAndWhenCordonDies) {
  shorten_grace();
  for (const int signal : {0, SIGKILL}) {
    Fifo heart(root / cat("heart", signal));
    Running running = start_cordon(Argv{"run", "--timeout", signal == 0 ? "1s" : "100s"} + on_host +
                                   Argv{"-c", stubborn_heartbeat(heart.path())});
    heart.expect_ticking();
    running.signal(signal);
    EXPECT_EQ(running.wait(), signal == 0 ? 124 : 137);
    EXPECT_TRUE(heart.is_frozen(signal == 0 ? 0s : hang_limit));
  }
}

TEST_F(HostMode, CleanupIsUnconfirmedWhenTheTreeWasNotSeenToDie) {
  const Result result = run(policy, shell("kill -KILL $PPID"));
  EXPECT_EQ(brief(result), "lost");
  EXPECT_EQ(result.sandbox.cleanup, Cleanup::unconfirmed);
}

TEST_F(HostMode, TheCommandInheritsNoDescriptorAndNoSignalMask) {
  const os::Fd leaky(::dup(0));
  EXPECT_EQ(run(policy, shell("ls /proc/$$/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"))
                .out.text(),
            "0\n1\n2\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

TEST_F(HostMode, ThreadsShareOneSandbox) {
  Sandbox sandbox = value_or_throw(Sandbox::open(policy));
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int id = 0; id < 4; ++id) {
    threads.emplace_back([&sandbox, id] {
      for (int round = 0; round < 20; ++round) {
        const std::string text = cat(id, "/", round);
        EXPECT_EQ(sandbox.start({.argv = {"cat"}}, text).wait().out.text(), text);
        const Task abandoned = sandbox.start(shell("yes"));
      }
    });
  }
}

TEST_F(HostMode, AThrowingCallbackIsNeverNotStarted) {
  const Io io{
      .on_output = [](Stream, std::string_view) -> bool { throw std::runtime_error("mine"); }};
  EXPECT_EQ(brief(run(policy, shell("echo a; sleep 100"), io)), "lost");

  auto sandbox = Sandbox::open(policy);
  EXPECT_EQ(brief(sandbox->run(shell("sleep 100"), {.on_started = [] { throw 1; }})), "lost");
  EXPECT_FALSE(sandbox->is_open());
}

TEST_F(HostMode, ACallbackCanCloseItsSandboxButNotRunInIt) {
  auto sandbox = Sandbox::open(policy);
  const auto call_back = [&] {
    EXPECT_EQ(brief(sandbox->run(shell("true"))), "not_started invalid-request");
    sandbox->close();
  };
  EXPECT_EQ(brief(sandbox->run(shell("sleep 100"), {.on_started = call_back})), "cancelled");
  EXPECT_FALSE(sandbox->is_open());
  EXPECT_EQ(sandbox->close(), Cleanup::confirmed);
}

TEST_F(HostMode, ALimitAndTheNetworkReachTheJsonAndTheJournal) {
  const document::Value flooded = result_of("yes", on_host + Argv{"--kill-after-output", "1K"});
  EXPECT_EQ(flooded["sandbox"]["limit"].text(), "output");
  EXPECT_TRUE(has(document::serialize(flooded["warnings"]), "--kill-after-output raises it"));
  const std::string id =
      detach(Argv{"start", "--timeout", "50ms"} + on_host + Argv{"--", "sleep", "100"});
  const document::Value stored = cordon({"wait", "--json", id}).json();
  EXPECT_EQ(stored["sandbox"]["limit"].text(), "timeout");
  EXPECT_EQ(stored["sandbox"]["network"].text(), "host");
  EXPECT_TRUE(has(document::serialize(stored["warnings"]), "--timeout raises it"));
}

TEST_F(HostMode, TheCommandEndsWhenACallbackThrows) {
  Fifo heart(root / "heart");
  const Result result = run(policy, shell(stubborn_heartbeat(heart.path())), {.on_started = [&] {
                              heart.expect_ticking();
                              throw std::runtime_error("mine");
                            }});
  EXPECT_EQ(brief(result), "lost");
  EXPECT_TRUE(heart.is_frozen());
  EXPECT_EQ(result.sandbox.cleanup, Cleanup::confirmed);
}

TEST_F(HostMode, CtrlCReachesTheCommandAsItself) {
  const Argv command{"--", "python3", "-uc",
                     "import time\ntry: print('up'); time.sleep(100)\n"
                     "except KeyboardInterrupt: print('report')"};
  const std::string warm = detach(Argv{"open"} + on_host);
  for (const Argv& where : {on_host, Argv{"--in", warm}}) {
    Running running = start_cordon(Argv{"run"} + where + command);
    ASSERT_EQ(running.read_line(), "up");
    running.signal(SIGINT);
    const Ran ran = running.finish();
    EXPECT_EQ(ran.out, "report\n") << where[0];
    EXPECT_EQ(ran.status, 130);
  }
}

TEST_F(HostMode, KillDoesNotWaitForAnOwnerThatWasStopped) {
  const std::string id = detach(Argv{"start"} + on_host + Argv{"--", "sleep", "100"});
  ASSERT_EQ(::kill(owner_of(id), SIGSTOP), 0);
  const Ran ran = cordon({"kill", "--json", id});
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_EQ(brief(ran.json()), "cancelled");
}

}  // namespace
}  // namespace cordon::test
