#include "bench/timing.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "base/os/fd.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"

namespace cordon::bench {

double milliseconds_of(const std::function<void()>& work) {
  const auto start = os::Clock::now();
  work();
  return std::chrono::duration<double, std::milli>(os::Clock::now() - start).count();
}

// With posix_spawn, whose own cost is small even next to a millisecond.
Contender program(std::vector<std::string> argv) {
  return [argv = std::move(argv), buffer = std::string(1U << 20U, '\0')]() mutable {
    std::vector<char*> words(argv.size() + 1);
    std::transform(argv.begin(), argv.end(), words.begin(), [](auto& word) { return word.data(); });
    os::Pipe out = os::make_pipe();
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, out.write.get(), STDOUT_FILENO);
    // Rootless Podman may have a warning for every run.
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int status = -1;
    const double taken = milliseconds_of([&] {
      pid_t pid = 0;
      if (::posix_spawnp(&pid, words[0], &actions, nullptr, words.data(), environ) != 0) return;
      out.write.reset();
      while (::read(out.read.get(), buffer.data(), buffer.size()) > 0) {
      }
      ::waitpid(pid, &status, 0);
    });
    ::posix_spawn_file_actions_destroy(&actions);
    if (status != 0) throw std::runtime_error("this failed: " + join(argv, " "));
    return taken;
  };
}

std::vector<double> race(int rounds, const std::vector<Contender>& contenders) {
  std::vector<std::vector<double>> times(contenders.size());
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t who = round % 2 == 0 ? turn : contenders.size() - 1 - turn;
      const double taken = contenders[who]();
      if (round > 0) times[who].push_back(taken);
    }
  }
  std::vector<double> medians;
  for (auto& own : times) {
    std::sort(own.begin(), own.end());
    medians.push_back(own[own.size() / 2]);
  }
  return medians;
}

void row(const std::string& name, double own, double other, const std::string& other_name) {
  const auto shown = [](double ms) { return format_decimal(ms, ms < 20 ? 2 : 0) + " ms"; };
  std::cout << "| " << name << " | " << shown(own) << " | " << other_name << ": " << shown(other)
            << " | " << format_decimal(own / other, 3) << " |" << std::endl;
}

}  // namespace cordon::bench
