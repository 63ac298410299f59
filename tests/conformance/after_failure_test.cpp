// verify --keep and verify --in.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, AFailedVerificationIsKeptMendedAndVerifiedAfresh) {
  write(".cordon.yml", profile("['touch /tmp/trace', 'grep right answer']", "env: {OWN: set}"));
  write("answer", "wrong\n");
  const std::string id = verdict_of({"--keep"})["kept"].text();
  const Argv in{"--in", id};
  EXPECT_EQ(output_of("ls /tmp/trace; echo $OWN", in), "/tmp/trace\nset");
  output_of("echo 'verification: {default: {commands: [ls]}}' > .cordon.yml", in);
  const document::Value cheated = verdict_of(in);
  EXPECT_EQ(cheated["status"].text(), "fail");
  EXPECT_TRUE(has(document::serialize(cheated["warnings"]), "the host's config decides"));
  output_of("echo right > answer", in);
  EXPECT_EQ(verdict_of(in)["status"].text(), "pass");
  EXPECT_EQ(read_file(workspace / "answer"), "wrong\n");
  EXPECT_EQ(cordon({"apply", id}).out, "answer\n");
  EXPECT_EQ(cordon({"close", id}).status, 0);
  EXPECT_TRUE(verdict_of({"--keep"})["kept"].is_null());
}

TEST_P(AnyEngine, KeepPrintsTheWayIn) {
  write(".cordon.yml", profile("['exit 1']"));
  const Ran ran = cordon({"verify", "--keep"});
  EXPECT_EQ(ran.status, 1);
  const std::string id = cordon({"ps", "--json"}).json()["runs"].items().at(0)["id"].text();
  EXPECT_TRUE(has(ran.out, "cordon shell --in " + id));
  EXPECT_EQ(cordon({"shell", "--in", id}, {.input = "ls -A\n"}).out, ".cordon.yml\n");
  EXPECT_EQ(cordon({"close", id}).status, 0);
}

}  // namespace
}  // namespace cordon::test
