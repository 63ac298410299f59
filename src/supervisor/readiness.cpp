#include "supervisor/readiness.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/os/fd.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::supervisor {
namespace {

bool others_rest() {
  const auto all = os::all_processes();
  return none_of(all, [](pid_t pid) { return pid != ::getpid() && os::is_busy(pid); });
}

/// The other services share the loopback. A process that hides its descriptors may be the one.
bool listens_itself(std::uint16_t port) {
  const auto sockets = os::listeners_at(port);
  if (sockets.empty()) return false;
  const auto all = os::all_processes();
  return any_of(all, [&](pid_t pid) {
    const bool is_supervisor = pid == 1 || pid == ::getpid() || pid == ::getppid();
    return !is_supervisor && os::holds_socket(pid, sockets).value_or(true);
  });
}

}  // namespace

void await_readiness(std::uint16_t port) {
  using namespace std::chrono_literals;
  while (port != 0 && !listens_itself(port)) std::this_thread::sleep_for(10ms);
  const auto deadline = os::Clock::now() + 1s;
  // One look can fall between a process that went to sleep and the one that it woke.
  for (int looks = 0; looks < 3 && os::Clock::now() < deadline;) {
    std::this_thread::sleep_for(5ms);
    looks = others_rest() ? looks + 1 : 0;
  }
}

}  // namespace cordon::supervisor
