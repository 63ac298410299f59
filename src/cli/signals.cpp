#include "cli/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/host/stop.hpp"

namespace cordon::cli {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<void (*)()> last_deed = nullptr;

void await_signals(sigset_t set, std::stop_source& source) {
  int signal = 0;
  ::sigwait(&set, &signal);
  first_signal = signal;
  host::ctrl_c_was_pressed = signal == SIGINT;
  source.request_stop();
  // timeout(1) and the like signal both the process and its group, which is still one request.
  const auto earliest = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  do {
    ::sigwait(&set, &signal);
  } while (std::chrono::steady_clock::now() < earliest);
  if (const auto undo = last_deed.load()) undo();
  ::_exit(128 + signal);
}

}  // namespace

std::stop_token stop_on_signals() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  struct sigaction hangup {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&set, SIGHUP);  // nohup(1) is respected.
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  const std::stop_source source;
  std::thread([set, copy = source]() mutable { await_signals(set, copy); }).detach();
  return source.get_token();
}

void before_forced_exit(void (*undo)()) {
  last_deed = undo;
}

int interrupted_status(int otherwise) {
  return first_signal == 0 ? otherwise : 128 + first_signal;
}

}  // namespace cordon::cli
