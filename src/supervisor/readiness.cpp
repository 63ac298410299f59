#include "supervisor/readiness.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "os/fd.hpp"
#include "os/proc.hpp"

namespace cordon::supervisor {
namespace {

bool others_rest() {
  const auto all = os::all_processes();
  return std::none_of(all.begin(), all.end(),
                      [](pid_t pid) { return pid != ::getpid() && os::is_busy(pid); });
}

}  // namespace

void await_readiness(std::uint16_t port) {
  using namespace std::chrono_literals;
  while (port != 0 && !os::is_listened_at(port)) std::this_thread::sleep_for(10ms);
  const auto deadline = os::Clock::now() + 1s;
  // One look can fall between a process that went to sleep and the one that it woke.
  for (int looks = 0; looks < 3 && os::Clock::now() < deadline;) {
    std::this_thread::sleep_for(5ms);
    looks = others_rest() ? looks + 1 : 0;
  }
}

}  // namespace cordon::supervisor
