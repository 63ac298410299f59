// Faults that a real engine cannot be made to show.
#include <csignal>

#include "backend/engine/replies.hpp"
#include "protocol/messages.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class FaultyEngine : public Fixture {
 protected:
  FaultyEngine() { ::setenv("XDG_CACHE_HOME", (root / "cache").c_str(), 1); }

  /// Answers probes as a healthy Docker does, after `cases` of a bash `case` on its first argument.
  Argv fake(const std::string& cases) const {
    const std::string image = cat(R"([{"Id": "sha256:ab", "Os": "linux", "Architecture": ")",
                                  base_name(backend::own_platform()), "\"}]");
    return {"run",
            "--json",
            "--image",
            "any",
            "--engine",
            script("engine", cat("case $1 in\n", cases,
                                 "\ninfo) echo '{\"ServerVersion\": \"1\"}';;\nimage) echo '",
                                 image, "';;\nesac"))};
  }

  document::Value run_with(const Argv& engine, const Setting& setting = {}) const {
    const Ran ran = cordon(engine + Argv{"--", "touch", root / "marker"}, setting);
    EXPECT_EQ(ran.status, 125) << ran;
    EXPECT_FALSE(fs::exists(root / "marker")) << "it ran on the host";
    return ran.json();
  }

  /// A `run` that attests a perfect container, waits for the command, and then sends `after`.
  Argv supervisor_that_sends(const std::string& after) const {
    protocol::Outbox frames;
    frames.add(protocol::Hello{});
    frames.add(protocol::Attestation{.pid = 1, .uid = 7, .gid = 7, .no_new_privileges = true});
    write_file(root / "greeting", frames.pending());
    protocol::Outbox pong;
    pong.add(1, protocol::Type::ping);
    write_file(root / "pong", pong.pending());
    write_file(root / "after", after);
    return fake(cat("run) cat ", root / "greeting", R"(; LC_ALL=C grep -qzm1 $'\x98\x01'; cat )",
                    root / "pong", "; grep -qzm1 touch; cat ", root / "after", ";;")) +
           Argv{"--user", "7:7"};
  }
};

TEST_F(FaultyEngine, FourProbeFailuresHaveFourReasons) {
  EXPECT_EQ(brief(run_with({"run", "--json", "--engine", "auto"},
                           {.env = {{"PATH", ".:" + root.native()}}})),
            "not_started engine-missing");
  EXPECT_EQ(brief(run_with({"run", "--json", "--engine", root / "absent"})),
            "not_started engine-missing");
  EXPECT_EQ(brief(run_with(fake(R"(info) echo '{"ServerErrors": ["Cannot connect"]}';;)"))),
            "not_started engine-unreachable");
  EXPECT_EQ(brief(run_with(fake("info) echo 'dial unix: permission denied' >&2; exit 1;;"))),
            "not_started engine-denied");
  EXPECT_EQ(brief(run_with(fake("image) echo 'No such image: any' >&2; exit 1;;"))),
            "not_started image-missing");
}

TEST_F(FaultyEngine, AnEngineInTheRepositoryIsNeverFound) {
  write("podman", cat("#!/bin/sh\n: > ", root / "marker"), 0755);
  EXPECT_EQ(brief(run_with({"run", "--json", "--engine", "podman"}, {.env = {{"PATH", ":."}}})),
            "not_started engine-missing");
}

TEST_F(FaultyEngine, AFailedInspectionIsNotAMissingImage) {
  EXPECT_EQ(brief(run_with(fake("image) echo 'permission denied' >&2; exit 1;;"))),
            "not_started engine-denied");
  EXPECT_EQ(brief(run_with(fake("image) echo 'Cannot connect' >&2; exit 1;;"))),
            "not_started engine-unreachable");
}

TEST_F(FaultyEngine, AnyExitBeforeTheCommandIsNotStarted) {
  for (const int code : {0, 1, 125, 126, 127}) {
    const document::Value result =
        run_with(fake(cat("run) echo 'no space left on device' >&2; exit ", code, ";;")));
    EXPECT_EQ(brief(result), "not_started start-failed");
    EXPECT_TRUE(has(result["reason"]["message"].text(), "no space left on device"));
  }
  EXPECT_EQ(brief(run_with(fake("run) echo 'all tests passed';;"))), "not_started start-failed");
}

TEST_F(FaultyEngine, ARemoteEngineRefusesTheHostImage) {
  const document::Value result = run_with(fake("") + Argv{"--image", "host"},
                                          {.env = {{"DOCKER_HOST", "ssh://builder.invalid"}}});
  EXPECT_EQ(brief(result), "not_started image-refused");
  EXPECT_TRUE(has(result["reason"]["remedy"].text(), "--image"));
}

TEST_F(FaultyEngine, SilenceOrNonsenseAfterTheCommandIsLost) {
  protocol::Outbox forged;
  forged.add(2, protocol::Type::started);
  forged.add(2, protocol::ExecFailed{});
  for (const std::string& after :
       {std::string(), std::string("junk"), std::string("\x91\x02\x01\x01\x01\xff\xff\xff\xff"),
        std::string(forged.pending())}) {
    EXPECT_EQ(brief(run_with(supervisor_that_sends(after))), "lost");
  }
}

TEST_F(FaultyEngine, EveryHangIsBounded) {
  // Side by side, since each waits out one of the bounds.
  const auto hang_in = [&](const char* name, const std::string& cases) {
    Argv argv = fake(cases);
    fs::rename(argv.back(), root / name);
    argv.back() = root / name;
    return start_cordon(argv + Argv{"--timeout", "1s", "--", "true"},
                        {.env = {{"CORDON_TEST_PROBE", "3s"}}});
  };
  Running probe = hang_in("probe", "info) exec sleep 200;;");
  Running inspect = hang_in("inspect", "image) exec sleep 200;;");
  Running start = hang_in("start", "run|rm|ps) exec sleep 200;;");
  EXPECT_EQ(brief(probe.finish().json()), "not_started engine-unreachable");
  EXPECT_EQ(brief(inspect.finish().json()), "not_started engine-unreachable");
  const document::Value result = start.finish().json();
  EXPECT_EQ(brief(result), "not_started start-failed");
  EXPECT_EQ(result["sandbox"]["cleanup"].text(), "unconfirmed");
}

TEST_F(FaultyEngine, TheSlowDeletionOfAVolumeIsNotCutShort) {
  const Argv argv =
      fake(cat("run) grep -o 'cordon.run=[0-9a-f]*' <<< \"$*\" | cut -d= -f2 > ", root / "volume",
               "; exit 1;; volume) sed 's/.*/v & owner/' ", root / "volume", ";; rm) [[ ! -s ",
               root / "volume", " ]] || sleep 2; : > ", root / "volume", ";;"));
  const document::Value result =
      start_cordon(argv + Argv{"--", "true"}, {.env = {{"CORDON_TEST_PROBE", "3s"}}})
          .finish()
          .json();
  EXPECT_EQ(brief(result), "not_started start-failed");
  EXPECT_EQ(result["sandbox"]["cleanup"].text(), "confirmed");
}

TEST_F(FaultyEngine, AnotherRunsVolumeThatGoesDoesNotSpoilTheList) {
  const Argv argv =
      fake(cat("run) exit 1;; volume) echo >> ", root / "lists", "; (($(wc -l < ", root / "lists",
               ") % 3)) || exit 0; echo 'no such volume' >&2; exit 125;;"));
  EXPECT_EQ(run_with(argv)["sandbox"]["cleanup"].text(), "confirmed");
  const Ran collected = cordon({"gc", "--json", "--engine", argv.back()});
  EXPECT_EQ(document::serialize(collected.json()["warnings"]), "[]");
}

TEST_F(FaultyEngine, CtrlCEndsAHungProbe) {
  Fifo heart(root / "heart");
  Running running =
      start_cordon(fake(cat("info) yes > ", heart.path(), ";;")) + Argv{"--", "true"});
  heart.expect_ticking();
  running.signal(SIGINT);
  EXPECT_EQ(brief(running.finish().json()), "cancelled");
  EXPECT_TRUE(heart.is_frozen(hang_limit));
}

TEST_F(FaultyEngine, AStopBeforeTheStartSpawnsNothing) {
  std::stop_source stop;
  stop.request_stop();
  const Policy policy{.engine = script("engine", cat("touch ", root / "spawned")),
                      .workspace = workspace};
  EXPECT_EQ(brief(run(policy, shell("true"), {}, stop.get_token())), "cancelled");
  EXPECT_FALSE(fs::exists(root / "spawned"));
}

TEST_F(FaultyEngine, DoctorFailsWithoutAnEngine) {
  const Ran ran = cordon({"doctor", "--engine", "auto"}, {.env = {{"PATH", root}}});
  EXPECT_EQ(ran.status, 1);
  EXPECT_TRUE(has(ran.out, "fix: install Podman or Docker"));
}

TEST_F(FaultyEngine, KindsOfDockerThatCannotStartASandboxAreNamed) {
  const auto reason_after = [&](const std::string& said) {
    const document::Value result = run_with(fake(cat("run) echo '", said, "' >&2; exit 125;;")));
    return cat(brief(result), ": ", result["reason"]["message"].text(), "; ",
               result["reason"]["remedy"].text());
  };
  EXPECT_TRUE(has(reason_after("exec /.cordon/supervisor: operation not permitted"),
                  "in place of the Snap"));
  EXPECT_TRUE(
      has(reason_after("container create: unknown mount option \"uid=1000\": invalid mount option"),
          "--engine podman"));
  const std::string desktop =
      reason_after(cat("Error response from daemon: Mounts denied: \nThe path ", workspace,
                       " is not shared from the host and is not known to Docker."));
  EXPECT_TRUE(has(desktop, "not_started workspace-invisible: Docker Desktop does not share"));
  EXPECT_TRUE(has(desktop, "File sharing; or use --mode scratch"));
}

}  // namespace
}  // namespace cordon::test
