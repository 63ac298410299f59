// From the supervisor's report to an ending.
#include "sandbox/classify.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(Classify, AStopOrAKillForMemoryIsNeverTheCommandsOwnStatus) {
  using Cause = protocol::Exit::Cause;
  const auto ending = [](const protocol::Exit& exit, const std::optional<Ending>& reason = {}) {
    return brief(Result{.ending = sandbox::classify(exit, {}, reason)});
  };
  const auto as = [](const Ending& expected) { return brief(Result{.ending = expected}); };
  EXPECT_EQ(ending({.code = 137}), "exited 137");
  EXPECT_EQ(ending({.signal = 9}), "signaled SIGKILL");
  EXPECT_EQ(ending({.code = 1, .oom_killed = true}), as(OutOfMemory{}));
  EXPECT_EQ(ending({.oom_killed = true}), "exited 0");
  EXPECT_EQ(ending({.cause = Cause::deadline}), as(TimedOut{}));
  EXPECT_EQ(ending({.cause = Cause::disk}), as(OutputLimit{}));
  EXPECT_EQ(ending({.cause = Cause::host}, Cancelled{}), as(Cancelled{}));
  EXPECT_EQ(ending({.cause = Cause::host}), "lost");
  EXPECT_EQ(ending({.code = 3}, Cancelled{}), "exited 3");
}

TEST(Classify, ACommandThatNeverStartedSaysWhy) {
  using Step = protocol::ExecFailed::Step;
  const auto code = [](Step step, int error) {
    protocol::ExecFailed failure;
    failure.step = step;
    failure.error = error;
    return sandbox::classify(failure, {.argv = {"a"}}, {}).code;
  };
  EXPECT_EQ(code(Step::execute, ENOENT), Code::command_not_found);
  EXPECT_EQ(code(Step::execute, EACCES), Code::command_not_executable);
  EXPECT_EQ(code(Step::execute, ENOMEM), Code::start_failed);
  EXPECT_EQ(code(Step::workdir, ENOENT), Code::invalid_request);
  EXPECT_EQ(code(Step::confine, EPERM), Code::not_enforced);
}

}  // namespace
}  // namespace cordon::test
