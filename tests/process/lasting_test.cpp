// Sandbox::spawn and start --in, where no container is needed to show them.
#include <csignal>

#include "base/os/socket.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST_F(HostMode, AProcessTakesInputAndSignalsAndATimedWait) {
  Sandbox sandbox = value_or_throw(Sandbox::open(policy));
  EXPECT_EQ(sandbox.spawn({.argv = {"no-such-program"}}).error().code, Code::command_not_found);
  Process process = value_or_throw(
      sandbox.spawn(shell("trap 'exit 7' USR1; read line; echo $line; sleep 100 & wait")));
  EXPECT_FALSE(process.wait_for(1ms));
  EXPECT_TRUE(process.write("hello\n"));
  EXPECT_EQ(process.read().value_or(Chunk()).bytes, "hello\n");
  EXPECT_TRUE(sandbox.run({.argv = {"true"}}).succeeded());
  process.signal(SIGUSR1);
  EXPECT_EQ(brief(process.wait_for(hang_limit).value_or(Result())), "exited 7");
  EXPECT_FALSE(process.write("more\n"));

  Process left = value_or_throw(sandbox.spawn({.argv = {"yes"}}));
  EXPECT_EQ(sandbox.close(), Cleanup::confirmed);
  EXPECT_EQ(brief(left.wait()), "cancelled");
  EXPECT_EQ(sandbox.spawn({.argv = {"true"}}).error().code, Code::start_failed);
}

TEST_F(HostMode, KilledLeftoversAreNamedWithTheWayToKeepThem) {
  EXPECT_TRUE(has(join(run(policy, shell("sleep 100 & true")).warnings, "\n"),
                  "left 1 process, which was killed when it ended; 'cordon start --in"));
  EXPECT_EQ(run(policy, shell("true | true; true & wait")).warnings, Argv());
}

TEST_F(HostMode, ARunInAWarmSandboxHasAJournalOfItsOwnKind) {
  const std::string id = detach(Argv{"open", "--timeout", "1h"} + on_host);
  const Ran started = cordon({"start", "--in", id, "-i", "--result", "result", "-c", "cat; exit 3"},
                             {.input = "bytes"});
  const std::string run(trim(started.out));
  EXPECT_EQ(cordon({"wait", run}).status, 3) << started;
  EXPECT_EQ(cordon({"logs", run}).out, "bytes");
  EXPECT_EQ(brief(parse_json(read_file(workspace / "result"))), "exited 3");
  const auto format_of = [&](const std::string& entry) {
    return parse_json(read_file(entry_folder(entry) / "meta.json"))["format"].text();
  };
  EXPECT_EQ(format_of(id) + format_of(run), "12");

  const std::pair<Argv, const char*> refused[] = {
      {{"--", "no-such-program"}, "command-not-found"},
      {{"--timeout", "2h", "--", "true"}, "policy-denied"},
      {{"--network", "host", "--", "true"}, "policy-denied"}};
  for (const auto& [words, code] : refused)
    EXPECT_EQ(brief(cordon(Argv{"start", "--json", "--in", id} + words).json()),
              cat("not_started ", code));
  EXPECT_EQ(cordon({"ps", "--json"}).json()["runs"].items().size(), 2U);

  const std::string orphan = detach({"start", "--in", id, "--", "sleep", "100"});
  ::kill(owner_of(id), SIGKILL);
  EXPECT_EQ(brief(cordon({"wait", orphan, "--json"}).json()), "lost");
}

TEST_F(HostMode, AWarmSandboxTellsACallerOfRelease1InItsOwnFrames) {
  const std::string id = detach(Argv{"open"} + on_host);
  const os::Fd socket = os::connect_in(entry_folder(id), "socket");
  // The byte for descriptors, then a call: its type, its length, the version and an empty payload.
  using namespace std::string_view_literals;
  os::write_all(socket.get(),
                "\0\x95\x0d\0\0\0\x05\0\0\0"
                "0.1.0\0\0\0\0"sv,
                "call");
  const std::string reply = os::read_up_to(socket.get(), 1U << 20U, "reply");
  ASSERT_TRUE(reply.starts_with('\x96') && reply.ends_with("\x96\0\0\0\0"sv));
  const document::Value result = parse_json(reply.substr(5, reply.size() - 10));
  EXPECT_EQ(brief(result), "not_started start-failed");
  EXPECT_TRUE(has(result["reason"]["message"].text(), "another release"));
}

}  // namespace
}  // namespace cordon::test
