// What commands do to a scratch copy, and to the disk that holds it.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, TheDiskLimitHoldsAcrossCommandsAndBlamesTheRightOne) {
  Policy small = policy(Mode::scratch);
  small.limits.disk = 5_MiB;
  Sandbox sandbox = value_or_throw(Sandbox::open(small));
  const auto outcome = [&](const char* script) { return brief(sandbox.run(shell(script))); };
  EXPECT_EQ(outcome("head -c 2M /dev/zero > a"), "exited 0");
  EXPECT_EQ(outcome("head -c 2M /dev/zero > b"), "exited 0");
  EXPECT_EQ(sandbox.run(shell("head -c 2M /dev/zero > c")).sandbox.limit, Limit::disk);
  EXPECT_EQ(outcome("sleep 0.3"), "exited 0");
  EXPECT_EQ(outcome("rm a b c"), "exited 0");
  EXPECT_EQ(outcome("exec 3> gone; rm gone; head -c 6M /dev/zero >&3; sleep 100"), "output_limit");
  EXPECT_EQ(outcome("mkdir -m 300 closed; head -c 6M /dev/zero > closed/a"), "output_limit");
  EXPECT_EQ(sandbox.run(shell("stat -c %a closed")).out.text(), "300\n");
}

TEST_P(EachEngine, ACommandThatClosesItsFolderDoesNotStopTheNext) {
  write("sub/file", "");
  Sandbox sandbox = value_or_throw(Sandbox::open(policy(Mode::scratch)));
  for (const char* script : {"chmod 644 .", "chmod 0 . /workspace; sleep 0.3", "cat file"}) {
    Request request = shell(script);
    request.workdir = contains(script, "644") ? "" : "sub";
    EXPECT_EQ(brief(sandbox.run(request)), "exited 0") << script;
  }
}

TEST_P(EachEngine, AFullDiskOfTheEnginesIsNotTheCommandsFault) {
  NEEDS(see_host_files);
  NEEDS(act_as_root);
  const Policy scratch = policy(Mode::scratch);
  Sandbox roomy = value_or_throw(Sandbox::open(scratch));
  EXPECT_EQ(
      roomy.run(shell("echo x > /dev/full; echo No space left on device; false")).interference, "");
  roomy.close();

  // The engine is given a small disk in the place of its volume.
  sh("mkdir small; mount -t tmpfs -o size=8M,mode=777 tmpfs small", root);
  Policy cramped = scratch;
  cramped.user = User{0, 0};
  cramped.engine =
      wrapper(cat("[[ $a == --mount=type=volume* ]] && a=--mount=type=bind,source=", root / "small",
                  ",target=/workspace"));
  const Result result = run(cramped, shell("head -c 16M /dev/zero > big || { rm big; false; }"));
  sh("umount --lazy small", root);
  EXPECT_EQ(brief(result), "exited 1");
  EXPECT_TRUE(has(result.interference, "the engine's disk filled up"));
  EXPECT_FALSE(result.sandbox.limit);
}

}  // namespace
}  // namespace cordon::test
