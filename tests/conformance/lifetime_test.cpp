// Promise 4: nothing outlives its run.
#include <fcntl.h>

#include <csignal>

#include "base/os/special_files.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, TimeoutEndsAStubbornTree) {
  NEEDS(see_host_files);
  shorten_grace();
  Fifo heart(root / "heart");
  Running running = start_cordon({"run", "--json", "--mode", "scratch", "--timeout", "1s",
                                  "--mount", cat(heart.path(), ":/heart"), "-c",
                                  "echo so far; " + stubborn_heartbeat("/heart")});
  heart.expect_ticking();
  const Ran ran = running.finish();
  EXPECT_TRUE(heart.is_frozen());
  EXPECT_EQ(ran.status, 124);
  EXPECT_EQ(brief(ran.json()), "timed_out");
  EXPECT_EQ(ran.json()["stdout"]["text"].text(), "so far\n");
  EXPECT_EQ(ran.json()["sandbox"]["cleanup"].text(), "confirmed");
}

TEST_P(EachEngine, TimeoutLeavesNoLateMarker) {
  NEEDS(see_host_files);
  shorten_grace();
  // A command that had survived would hold the gate open, on its way to the marker.
  const fs::path gate = workspace / "gate";
  sh("mkfifo -m 666 gate", workspace);
  const document::Value result =
      result_of("trap '' TERM; exec 3<> gate; touch early; read x <&3; touch marker",
                {"--mode", "workspace-write", "--timeout", "1s"});
  EXPECT_EQ(brief(result), "timed_out");
  EXPECT_TRUE(fs::exists(workspace / "early"));
  const os::Fd opened(::open(gate.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  EXPECT_TRUE(!opened && errno == ENXIO) << "the command still waits at the gate";
  EXPECT_FALSE(fs::exists(workspace / "marker"));
}

TEST_P(EachEngine, SigintEndsAStubbornTree) {
  NEEDS(see_host_files);
  shorten_grace();
  Fifo heart(workspace / "heart");
  Running running = start_cordon({"run", "--json", "-c", stubborn_heartbeat("heart")});
  heart.expect_ticking();
  running.signal(SIGINT);
  const Ran ran = running.finish();
  EXPECT_TRUE(heart.is_frozen());
  EXPECT_EQ(brief(ran.json()), "cancelled");
  EXPECT_EQ(ran.status, 130);
}

TEST_P(Core, SigtermGivesTheCommandItsGrace) {
  Running running =
      start_cordon({"run", "-c", "trap 'echo last words; exit 0' TERM; echo up; sleep 100 & wait"});
  ASSERT_EQ(running.read_line(), "up");
  running.signal(SIGTERM);
  const Ran ran = running.finish();
  EXPECT_EQ(ran.out, "last words\n");
  EXPECT_EQ(ran.status, 143);
}

TEST_P(Core, SigkillOfCordonEndsAStubbornTree) {
  NEEDS(see_host_files);
  // The second has filled every pipe on the way out by the time that Cordon dies.
  for (const std::string also : {"", "yes & "}) {
    Fifo heart(root / cat("heart", also.size()));
    Running running =
        start_cordon({"run", "--mode", "scratch", "--mount", cat(heart.path(), ":/heart"), "-c",
                      also + stubborn_heartbeat("/heart")});
    heart.expect_ticking();
    running.signal(SIGKILL);
    EXPECT_TRUE(heart.is_frozen(hang_limit));
    EXPECT_TRUE(eventually([] { return containers().empty() && volumes().empty(); }));
  }
}

TEST_P(EachEngine, TheDeadlineHoldsWhileCordonIsFrozen) {
  NEEDS(see_host_files);
  shorten_grace();
  Fifo heart(workspace / "heart");
  Running running =
      start_cordon({"run", "--json", "--timeout", "1s", "-c", stubborn_heartbeat("heart")});
  heart.expect_ticking();
  running.signal(SIGSTOP);
  EXPECT_TRUE(heart.is_frozen(hang_limit));
  running.signal(SIGCONT);
  EXPECT_EQ(brief(running.finish().json()), "timed_out");
}

TEST_P(EachEngine, AHungClientIsRemovedByForce) {
  NEEDS(see_host_files);
  shorten_grace();
  Fifo heart(workspace / "heart");
  Running running = start_cordon({"run", "--json", "-c", stubborn_heartbeat("heart")});
  heart.expect_ticking();
  ::kill(-children_of(running.pid()).at(0), SIGSTOP);
  running.signal(SIGINT);
  const document::Value result = running.finish().json();
  EXPECT_TRUE(heart.is_frozen());
  EXPECT_EQ(brief(result), "cancelled");
  EXPECT_EQ(result["sandbox"]["cleanup"].text(), "confirmed");
}

TEST_P(EachEngine, ABackgroundProcessDoesNotHoldUpTheRun) {
  const Ran ran = cordon({"run", "-c", "sleep 600 & echo done"});
  EXPECT_EQ(ran.out, "done\n");
  EXPECT_EQ(ran.status, 0);
}

TEST_P(EachEngine, CancellingDuringTheStartRunsNothing) {
  NEEDS(see_host_files);
  Fifo spawned(root / "spawned");
  Fifo gate(root / "gate");
  const std::string slow = wrapper(cat("[[ $a == run ]] && { yes > ", spawned.path(),
                                       " & read -r < ", gate.path(), "; kill $!; }"));
  Running running = start_cordon(
      {"run", "--json", "--mode", "workspace-write", "--engine", slow, "--", "touch", "marker"});
  spawned.expect_ticking();
  running.signal(SIGINT);
  gate.open_gate();
  EXPECT_EQ(brief(running.finish().json()), "cancelled");
  EXPECT_FALSE(fs::exists(workspace / "marker"));
}

TEST_P(Core, AClientKilledWhileTheRuntimeCreatesLeavesNoProcess) {
  NEEDS(start_in_client);
  // It stalls once the container has its first process, which the engine does not know yet.
  // Podman's lists stall with it, so nothing may ask for one until the client is dead.
  const std::string stalling =
      script("runc", cat(sh("command -v runc"), R"( "$@" || exit
[[ " $* " == *" create "* ]] || exit 0
until [[ $1 == --pid-file ]]; do shift; done
cd )",
                         root, "; cp \"$2\" first; echo $PPID > conmon; exec yes > created"));
  for (const bool kills_cordon : {false, true}) {
    SCOPED_TRACE(kills_cordon);
    fs::remove(root / "created");
    Fifo created(root / "created");
    Running running = start_cordon({"run", "--json", "--oci-runtime", stalling, "--", "true"});
    created.expect_ticking();
    const os::Fd first = os::open_process(std::stoi(read_file(root / "first")));
    const os::Fd conmon = os::open_process(std::stoi(read_file(root / "conmon")));
    ASSERT_TRUE(first && conmon);
    const pid_t client = children_of(running.pid()).at(0);
    if (kills_cordon) running.signal(SIGKILL);
    ::kill(-client, SIGKILL);
    const Ran ran = running.finish();
    if (kills_cordon) {
      // As conmon's own cleanup does, after which no list of the engine's shows it.
      run_program({engine_name(), "rm", "--force", containers()});
      EXPECT_EQ(cordon({"gc"}).status, 0);
    } else {
      EXPECT_EQ(brief(ran.json()), "not_started start-failed");
      EXPECT_EQ(ran.json()["sandbox"]["cleanup"].text(), "confirmed");
    }
    EXPECT_TRUE(os::wait_readable(first.get(), os::Clock::now() + hang_limit));
    EXPECT_TRUE(os::wait_readable(conmon.get(), os::Clock::now() + hang_limit));
  }
}

TEST_P(EachEngine, AStateThatPodmanLeavesInItsRuntimeIsDeleted) {
  NEEDS(start_in_client);
  const std::string runc = sh("command -v runc");
  const std::string forgetful = script(
      "runc", cat(R"([[ " $* " != *" delete "* || $(< /proc/$PPID/comm) == cordon ]] || exit 0
exec )",
                  runc, R"( "$@")"));
  Running running = start_cordon({"run", "--oci-runtime", forgetful, "-c", "echo up; sleep 600"});
  ASSERT_EQ(running.read_line(), "up");
  const std::string id(trim(engine({"inspect", "--format={{.Id}}", containers()})));
  EXPECT_EQ(run_program({runc, "state", id}).status, 0);
  ::kill(-children_of(running.pid()).at(0), SIGKILL);
  EXPECT_NE(running.finish().status, 0);
  EXPECT_NE(run_program({runc, "state", id}).status, 0);
}

TEST_P(AnyEngine, ACommandThatLooksLikeAStrayConmonIsLeftAlone) {
  NEEDS(see_host_files);
  Running running(
      {cordon_path(), "run", "-i", "-c",
       "cp /bin/sh /tmp/conmon; /tmp/conmon -c 'cat; exit $?' - -n cordon-0 -b /tmp/a/b"},
      in_workspace(), os::make_pipe());
  running.write("up\n");
  ASSERT_EQ(running.read_line(), "up");
  EXPECT_EQ(cordon({"gc"}).status, 0);
  running.close_stdin();
  EXPECT_EQ(running.wait(), 0);
}

}  // namespace
}  // namespace cordon::test
