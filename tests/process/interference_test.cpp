// What is not the command's fault: a stalled reader, a stopped Cordon, and input that fails.
#include <fcntl.h>
#include <pty.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "support/fixture.hpp"

namespace cordon::test {
namespace {

const Request flood{.argv = {"head", "-c", "200M", "/dev/zero"}, .timeout = 500ms};

TEST_F(HostMode, TimeLostToAReaderIsNotTheCommands) {
  const Io slow{.on_output = [](Stream, std::string_view) {
    std::this_thread::sleep_for(200ms);
    return true;
  }};
  const Result held = run(policy, flood, slow);
  EXPECT_EQ(brief(held), "timed_out");
  EXPECT_TRUE(has(held.interference, "its output was not read"));
  EXPECT_LT(held.duration, 400ms);
  EXPECT_TRUE(has(join(held.warnings, "\n"), held.interference));

  const os::Pipe unread = os::make_pipe();
  const Io stalled{.out = Descriptor{unread.write.get()}};
  EXPECT_TRUE(has(run(policy, flood, stalled).interference, "held up"));
  const Result ended = run(policy, {.argv = {"echo"}, .timeout = 500ms}, stalled);
  EXPECT_EQ(brief(ended), "timed_out");
  EXPECT_TRUE(has(ended.interference, "ended in time"));
}

TEST_F(HostMode, ACommandThatWouldHaveTimedOutAnywayIsNotExcused) {
  const Result endless = run(policy, {.argv = {"yes"}, .timeout = 1s},
                             {.on_output = [](Stream, std::string_view) { return true; }});
  EXPECT_EQ(brief(endless), "timed_out");
  EXPECT_EQ(endless.interference, "");

  Request quiet = shell("echo up; sleep 100");
  quiet.timeout = 200ms;
  const Result slept = run(policy, quiet, {.on_output = [](Stream, std::string_view) {
                             std::this_thread::sleep_for(400ms);
                             return true;
                           }});
  EXPECT_EQ(brief(slept), "timed_out");
  EXPECT_EQ(slept.interference, "");
  EXPECT_GE(slept.duration, 200ms);
}

TEST_F(HostMode, TimeInWhichCordonWasStoppedIsNotTheCommands) {
  Fifo heart(root / "heart");
  Fifo gate(root / "gate");
  Running running = start_cordon(Argv{"run", "--json", "--timeout", "2s"} + on_host +
                                 Argv{"-c", cat("yes > ", heart.path(), " & read x < ", gate.path(),
                                                "; head -c 50M /dev/zero")});
  heart.expect_ticking();
  running.signal(SIGSTOP);
  gate.open_gate();
  ASSERT_TRUE(heart.is_frozen(hang_limit));
  running.signal(SIGCONT);
  const document::Value result = running.finish().json();
  EXPECT_EQ(brief(result), "timed_out");
  EXPECT_TRUE(has(document::serialize(result["warnings"]), "while Cordon was stopped"));
}

TEST_F(HostMode, InputThatCannotBeReadIsNotItsEnd) {
  const Request count{.argv = {"wc", "-c"}};
  const os::Fd folder(::open(workspace.c_str(), O_RDONLY | O_CLOEXEC));
  EXPECT_EQ(brief(run(policy, count, {.input = Descriptor{folder.get()}})),
            "not_started invalid-request");

  // A socket that is closed with bytes unread resets its peer, after the part that it had sent.
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const os::Fd input(ends[0]);
  os::write_all(ends[0], "unread", "socket");
  os::write_all(os::Fd(ends[1]).get(), "half", "socket");
  const Result result = run(policy, count, {.input = Descriptor{input.get()}});
  EXPECT_TRUE(has(describe(result.ending), "was lost: its input could not be read"));
  EXPECT_EQ(result.out.text(), "");
}

TEST_F(HostMode, OutputReachesTheOtherSideOfATerminalsMaster) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::openpty(ends.data(), &ends[1], nullptr, nullptr, nullptr), 0);
  const os::Fd master(ends[0]);
  const os::Fd other(ends[1]);
  ASSERT_TRUE(run(policy, shell("echo hello"), {.out = Descriptor{master.get()}}).succeeded());
  ASSERT_TRUE(os::wait_readable(other.get(), os::Clock::now() + hang_limit));
  std::array<char, 16> line{};
  EXPECT_EQ(std::string(line.data(), os::read_some(other.get(), line).value()), "hello\n");
}

}  // namespace
}  // namespace cordon::test
