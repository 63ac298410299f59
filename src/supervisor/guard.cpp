#include "supervisor/guard.hpp"

#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

namespace cordon::supervisor {
namespace {

Judge guard_judge = nullptr;
std::atomic<pid_t> guard_thread = 0;
std::atomic<int> guard_listener = -1;

void* answer_calls(void* /*unused*/) {
  guard_thread = ::gettid();
  guard_thread.notify_all();
  guard_listener.wait(-1);
  for (;;) {
    seccomp_notif call{};
    if (::ioctl(guard_listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
      guard_judge(guard_listener, call);
    } else if (errno != ENOENT && errno != EINTR) {
      ::close(guard_listener);  // The calls then fail, rather than wait.
      return nullptr;
    }
  }
}

}  // namespace

pid_t start_guard(Judge judge) {
  guard_judge = judge;
  // The thread inherits the mask. It must take no signal, or SIGCHLD would be lost to it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = ::pthread_create(&thread, nullptr, answer_calls, nullptr) == 0;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (started) guard_thread.wait(0);
  return guard_thread;
}

void hand_to_guard(int listener) {
  guard_listener = listener;
  guard_listener.notify_all();
}

}  // namespace cordon::supervisor
