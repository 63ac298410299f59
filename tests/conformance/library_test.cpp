// The C++ API.
#include <unistd.h>

#include <csignal>
#include <future>

#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(Core, FilesLastBetweenCommandsAndProcessesDoNot) {
  NEEDS(see_host_files);
  Sandbox sandbox = value_or_throw(Sandbox::open(policy(Mode::scratch)));
  EXPECT_TRUE(sandbox.run(shell("echo a > /tmp/a; echo b > b; setsid sleep 600 &")).succeeded());
  EXPECT_EQ(brief(sandbox.run({.argv = {"missing"}})), "not_started command-not-found");
  EXPECT_EQ(brief(sandbox.run({.argv = {"sleep", "600"}, .timeout = 50ms})), "timed_out");
  EXPECT_EQ(brief(sandbox.run({.argv = {"true"}, .mode = Mode::workspace_write})),
            "not_started policy-denied");
  EXPECT_EQ(sandbox.run(shell("cat /tmp/a b; set -- /proc/[0-9]*; echo $#")).out.text(),
            "a\nb\n2\n");
  EXPECT_EQ(
      engine({"ps", "--format={{.Names}}", "--filter", "label=cordon.run=" + sandbox.report().id}),
      containers());
  EXPECT_EQ(sandbox.close(), Cleanup::confirmed);
  EXPECT_EQ(brief(sandbox.run(shell("true"))), "not_started start-failed");
}

TEST_P(AnyEngine, ATaskGivesItsOutputAsItComes) {
  NEEDS(see_host_files);
  Fifo gate(workspace / "gate");
  Sandbox sandbox = value_or_throw(Sandbox::open(policy()));
  Task task = sandbox.start(shell("cat; read x < gate; echo second >&2; exit 3"), "first\n");
  EXPECT_EQ(task.read().value().bytes, "first\n");
  gate.open_gate();
  const Chunk chunk = task.read().value();
  EXPECT_EQ(chunk.bytes, "second\n");
  EXPECT_EQ(chunk.stream, Stream::err);
  EXPECT_FALSE(task.read());
  EXPECT_EQ(brief(task.wait()), "exited 3");
}

TEST_P(AnyEngine, TasksQueueInOrderAndKeepTheirOwnFacts) {
  Sandbox sandbox = value_or_throw(Sandbox::open(policy()));
  std::stop_source stop;
  Task first = sandbox.start(shell("echo up; sleep 600"), "", stop.get_token());
  Task dropped = sandbox.start(shell("echo dropped >> /tmp/log"));
  std::vector<Task> tasks;
  tasks.reserve(8);
  for (int i = 0; i < 8; ++i)
    tasks.push_back(
        sandbox.start(shell(cat("printf ", i, " >> /tmp/log; cat /tmp/log; exit ", i))));
  ASSERT_EQ(first.read().value().bytes, "up\n");
  dropped.cancel();
  EXPECT_FALSE(std::get<Cancelled>(dropped.wait().ending).started);
  stop.request_stop();
  EXPECT_TRUE(std::get<Cancelled>(first.wait().ending).started);
  for (int i = 0; i < 8; ++i) {
    const Result result = tasks[i].wait();
    EXPECT_EQ(brief(result), cat("exited ", i));
    EXPECT_EQ(result.out.text(), std::string("01234567").substr(0, i + 1));
  }
}

TEST_P(EachEngine, DestroyingATaskOrASandboxEndsIt) {
  NEEDS(see_host_files);
  Fifo heart(workspace / "heart");
  std::optional<Task> survivor;
  {
    Sandbox sandbox = value_or_throw(Sandbox::open(policy()));
    {
      const Task task = sandbox.start(shell("yes > heart"));
      heart.expect_ticking();
    }
    EXPECT_TRUE(heart.is_frozen());
    survivor = sandbox.start(shell("yes"));  // Nobody reads the most of it.
    ASSERT_TRUE(survivor->read());
  }
  EXPECT_EQ(containers(), "");
  EXPECT_EQ(brief(survivor->wait()), "cancelled");
}

TEST_P(EachEngine, TheLibraryLeavesNothingInItsProgram) {
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) std::signal(signal, SIG_DFL);
  const auto count = [](const char* folder) {
    return std::distance(fs::directory_iterator(folder), {});
  };
  ASSERT_TRUE(run(policy(), shell("true")).succeeded());
  const auto descriptors = count("/proc/self/fd");
  const auto threads = count("/proc/self/task");
  {
    Sandbox sandbox = value_or_throw(Sandbox::open(policy(Mode::scratch)));
    EXPECT_TRUE(sandbox.start(shell("true")).wait().succeeded());
    // With SIGPIPE at its default, a careless write to this would end the test.
    os::Pipe closed = os::make_pipe();
    closed.read.reset();
    EXPECT_EQ(brief(sandbox.run(shell("yes"), {.out = Descriptor{closed.write.get()}})),
              "cancelled");
  }
  EXPECT_EQ(count("/proc/self/fd"), descriptors);
  EXPECT_TRUE(eventually([&] { return count("/proc/self/task") == threads; }));
  EXPECT_TRUE(children_of(::getpid()).empty());
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD})
    EXPECT_EQ(std::signal(signal, SIG_DFL), SIG_DFL);
}

TEST_P(EachEngine, OverlappingRunsReportTheirOwnModeDenialAndEnforcement) {
  NEEDS(see_host_files);
  Fifo gate(root / "gate");
  const auto launch = [&](Mode mode, std::promise<void>& started) {
    Policy own = policy(mode);
    const bool on_host = mode == Mode::danger_full_access;
    if (!on_host) own.mounts = {{gate.path(), "/gate"}};
    const Request request = shell(
        cat("read x < ", on_host ? gate.path().native() : "/gate", "; touch ", to_string(mode)));
    auto result = std::async(std::launch::async, [&started, own, request] {
      return run(own, request, {.on_started = [&] { started.set_value(); }});
    });
    EXPECT_EQ(started.get_future().wait_for(hang_limit), std::future_status::ready);
    return result;
  };
  std::promise<void> started[3];
  auto read_only = launch(Mode::read_only, started[0]);
  auto scratch = launch(Mode::scratch, started[1]);
  auto on_host = launch(Mode::danger_full_access, started[2]);
  EXPECT_EQ(split(containers(), '\n').size(), 2U);
  // One line at a time, since the three share the gate.
  for (int left = 3; left > 0; --left) {
    gate.open_gate();
    EXPECT_TRUE(eventually([&] {
      const auto waits = [](auto& future) {
        return future.wait_for(0s) == std::future_status::ready ? 0 : 1;
      };
      return waits(read_only) + waits(scratch) + waits(on_host) < left;
    }));
  }
  const Result denied = read_only.get();
  const Result copied = scratch.get();
  const Result open = on_host.get();
  EXPECT_EQ(denied.sandbox.mode, Mode::read_only);
  EXPECT_EQ(denied.sandbox.denied, Denial::filesystem);
  EXPECT_NE(denied.sandbox.enforcement, Enforcement::none);
  EXPECT_EQ(copied.sandbox.mode, Mode::scratch);
  EXPECT_TRUE(copied.succeeded() && !copied.sandbox.denied);
  EXPECT_EQ(open.sandbox.mode, Mode::danger_full_access);
  EXPECT_EQ(open.sandbox.enforcement, Enforcement::none);
}

TEST_P(EachEngine, ASandboxThatDiedUnnoticedStartsNothing) {
  NEEDS(use_engine_client);
  // A client that is slow to report the end: it goes only when it is given more to send.
  Policy slow = policy();
  slow.engine = script("engine", cat(engine_name(), " \"$@\"; status=$?\n[[ $1 == run ]] && touch ",
                                     root / "ended", " && head -c1 >/dev/null; exit $status"));
  Sandbox sandbox = value_or_throw(Sandbox::open(slow));
  engine({"kill", containers()});
  ASSERT_TRUE(eventually([&] { return fs::exists(root / "ended"); }));
  EXPECT_EQ(brief(sandbox.run(shell("true"))), "not_started start-failed");
  EXPECT_FALSE(sandbox.is_open());
}

}  // namespace
}  // namespace cordon::test
