// Many streams of one sandbox at once, with faults at random moments.
#include <atomic>
#include <csignal>
#include <iostream>
#include <random>
#include <thread>

#include "soak/arguments.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

enum class StreamFault { none, cancelled, signalled, unread, dropped, queued };

void try_one(Sandbox& sandbox, unsigned number, unsigned seed) {
  std::mt19937 random(seed * 100'003 + number);
  const auto fault = static_cast<StreamFault>(random() % 6);
  const std::size_t size = fault == StreamFault::unread ? 8'000'000 : random() % 1'000'000;
  const std::string line = cat(number, "\n");
  Request request =
      shell(cat("setsid sleep 300 & yes ", number, " | head -c ", size, "; exit ", number % 100));
  if (fault == StreamFault::unread) request.timeout = 300ms;
  SCOPED_TRACE(cat("stream ", number, ", fault ", static_cast<int>(fault)));

  std::optional<Process> process;
  std::optional<Task> queued;
  Task& task = fault == StreamFault::queued
                   ? queued.emplace(sandbox.start(request))
                   : process.emplace(value_or_throw(sandbox.spawn(request)));
  std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
  if (fault == StreamFault::dropped) return;
  if (fault == StreamFault::cancelled) task.cancel();
  if (fault == StreamFault::signalled && process) process->signal(SIGKILL);
  if (fault == StreamFault::unread) {
    EXPECT_EQ(brief(task.wait_for(hang_limit).value_or(Result())), "timed_out");
  }
  std::size_t count = 0;
  while (const auto chunk = task.read()) {
    if (chunk->stream == Stream::err) continue;
    for (const char byte : chunk->bytes) ASSERT_EQ(byte, line[count++ % line.size()]);
  }
  const std::string ending = brief(task.wait());
  if (ending == cat("exited ", number % 100)) {
    EXPECT_EQ(count, size);
  } else {
    EXPECT_EQ(ending, fault == StreamFault::cancelled   ? "cancelled"
                      : fault == StreamFault::signalled ? "signaled SIGKILL"
                      : fault == StreamFault::unread    ? "timed_out"
                                                        : "exited");
  }
}

TEST_P(EachEngine, NoFaultOfOneStreamReachesAnother) {
  shorten_grace();
  const unsigned count = 5 * number_after("--runs", 48);
  Sandbox sandbox = value_or_throw(Sandbox::open(policy(Mode::scratch)));
  std::atomic<unsigned> next = 0;
  std::vector<std::jthread> workers(8);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (unsigned number = next++; number < count; number = next++)
        EXPECT_NO_THROW(try_one(sandbox, number, number_after("--seed", 1)));
    });
  }
  workers.clear();
  EXPECT_EQ(sandbox.run(shell("set -- /proc/[0-9]*; echo $#")).out.text(), "2\n");
  std::cout << GetParam() << ": " << count << " streams in one sandbox\n";
}

}  // namespace
}  // namespace cordon::test
