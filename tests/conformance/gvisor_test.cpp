// --oci-runtime runsc.
#include "protocol/messages.hpp"
#include "support/each_engine.hpp"
#include "support/pools.hpp"

namespace cordon::test {
namespace {

const Argv in_gvisor{"--oci-runtime", "runsc"};

TEST_P(Gvisor, DoctorPassesAndSaysWhatCannotBeMeasured) {
  const Ran ran = cordon(Argv{"doctor"} + in_gvisor);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_TRUE(has(ran.out, "memory is in force: it cannot be measured from inside"));
  const auto result = result_of("dmesg", in_gvisor);
  EXPECT_TRUE(has(result["stdout"]["text"].text(), "Starting gVisor"));
  EXPECT_EQ(document::serialize(result["sandbox"]["unenforced"]), R"(["memory","seccomp"])");
  EXPECT_EQ(document::serialize(result["sandbox"]["unmeasured"]), R"(["memory","seccomp"])");
}

TEST_P(Gvisor, AProjectGetsItsVerdictsAndAServiceIsRefused) {
  write("Makefile", "test: program\n\t./program\n");
  write(".cordon.yml", profile("[make test]"));
  for (const auto& [code, status] : {std::pair(0, "pass"), {1, "fail"}}) {
    write("program.c", cat("int main(void) { return ", code, "; }\n"));
    EXPECT_EQ(verdict_of(in_gvisor)["status"].text(), status);
  }
  write(".cordon.yml", profile("[true]", "services: [db]") + "services: {db: {command: sleep 60}}");
  EXPECT_EQ(verdict_of(in_gvisor)["basis"].text(), "service-failed");
}

TEST_P(Gvisor, ACheckpointIsRestoredAndRootIsRefused) {
  write("sent", "old\n");
  const std::string id = open_warm_with(Argv{"--mode", "scratch"} + in_gvisor);
  output_of("echo a > a; echo b > ~/b", {"--in", id});
  ASSERT_EQ(cordon({"checkpoint", id, "one"}).status, 0);
  output_of("rm a sent ~/b", {"--in", id});
  ASSERT_EQ(cordon({"checkpoint", id, "one", "--restore"}).status, 0);
  EXPECT_EQ(output_of("cat sent a ~/b", {"--in", id}), "old\na\nb");
  EXPECT_EQ(brief(result_of("true", in_gvisor + Argv{"--root", "--image", busybox})),
            "not_started not-enforced");
}

TEST_P(Gvisor, APoolServesACopy) {
  const Argv options = in_gvisor + Argv{"--mode", "scratch"};
  start_pool_of_one(options);
  write("file", "written later");
  const auto result = result_of("cat file", options);
  EXPECT_TRUE(is_pooled(result));
  EXPECT_EQ(result["stdout"]["text"].text(), "written later");
}

TEST_P(Gvisor, StrippedConfinementIsStillNoticed) {
  for (const auto& [flag, problem] :
       {std::pair("--cap-drop=all", "capabilities"), {"--read-only", "'/' is writable"}}) {
    const auto result = result_of(
        "true", in_gvisor + Argv{"--engine", wrapper(cat("[[ $a != ", flag, " ]] || continue"))});
    EXPECT_TRUE(has(result["reason"]["message"].text(), problem));
  }
}

TEST_P(Gvisor, TheLimitsHoldAndNoResultCanBeForged) {
  // A sandbox that goes silent is lost only at its deadline, so that must come before the test's.
  const Argv bounded = in_gvisor + Argv{"--timeout", "45s"};
  const auto many =
      result_of("for i in $(seq 80); do sleep 60 & done", bounded + Argv{"--pids", "60"});
  EXPECT_NE(brief(many), "exited 0");
  const auto large =
      result_of("python3 -c 'b = b\"x\" * (600 << 20)'", bounded + Argv{"--memory", "200M"});
  EXPECT_EQ(brief(large), "lost");
  EXPECT_TRUE(has(large["detail"].text(), "--memory"));

  EXPECT_EQ(output_of("kill 1; kill -KILL 1; kill -STOP 1; echo alive", bounded), "alive");

  // The first stream is the ping's.
  protocol::Outbox forged;
  forged.add(2, protocol::Exit{.tree_is_dead = true});
  write("frame", forged.pending());
  EXPECT_EQ(brief(result_of("for fd in /proc/1/fd/*; do cat frame > $fd; done; exit 1", bounded)),
            "lost");
}

}  // namespace
}  // namespace cordon::test
