#include "supervisor/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <stdexcept>

#include "base/os/proc.hpp"

namespace cordon::supervisor {
namespace {

std::vector<pid_t> descendants(pid_t root, const std::function<bool(pid_t)>& is_left_out) {
  std::multimap<pid_t, pid_t> children;
  std::set<pid_t> dead;
  for (const pid_t pid : os::all_processes()) {
    const auto status = os::process_status(pid);
    if (!status) continue;
    children.emplace(status->parent, pid);
    // A process whose first thread has ended looks like a zombie while the others go on.
    if (status->zombie && status->threads <= 1) dead.insert(pid);
  }
  std::vector<pid_t> found{root};
  for (std::size_t i = 0; i < found.size(); ++i) {
    while (auto child = children.extract(found[i])) {
      if (!is_left_out(child.mapped())) found.push_back(child.mapped());
    }
  }
  std::erase_if(found, [&](pid_t pid) { return pid == root || dead.contains(pid); });
  return found;
}

}  // namespace

ProcessTree::ProcessTree(Role role) : role_(role) {
  if (role == Role::container && ::getpid() != 1) {
    throw std::runtime_error("the supervisor is not PID 1 of its container");
  }
  if (role == Role::host && ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    os::throw_errno("cannot become a subreaper");
  }
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  events_ = os::checked(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd");
}

ProcessTree::~ProcessTree() {
  // In a container the kernel does this when PID 1 exits.
  try {
    if (role_ == Role::host) kill_everything();
  } catch (const std::exception&) {
    ::_exit(1);  // The host takes this status as a cleanup that is not confirmed.
  }
}

bool ProcessTree::reap(const std::function<void(pid_t, int, const rusage&)>& on_ended) {
  std::array<char, sizeof(signalfd_siginfo)> event{};
  os::read_some(events_.get(), event);
  // Bounded, so that a stream of dying orphans cannot hold off a deadline.
  for (int round = 0; round < 4096; ++round) {
    int status = 0;
    rusage usage{};
    const pid_t pid = ::wait4(-1, &status, WNOHANG | WUNTRACED | __WALL, &usage);
    if (pid <= 0) return pid < 0 && errno == ECHILD;
    if (WIFSTOPPED(status)) {
      if (subreapers_.contains(pid)) ::kill(pid, SIGCONT);
      continue;
    }
    subreapers_.erase(pid);
    if (on_ended) on_ended(pid, status, usage);
  }
  std::raise(SIGCHLD);
  return false;
}

std::vector<pid_t> ProcessTree::below(pid_t subreaper) {
  return descendants(subreaper, [](pid_t) { return false; });
}

std::vector<pid_t> ProcessTree::own(pid_t spared) const {
  return descendants(::getpid(), [&](pid_t pid) {
    return subreapers_.contains(pid) || (spared > 0 && (pid == spared || ::getsid(pid) == spared));
  });
}

// Each command starts a session, so a group never holds processes of two. One that has not got that
// far is still in the supervisor's.
void ProcessTree::signal(const std::vector<pid_t>& processes, int signal) {
  std::set<pid_t> targets;
  for (const pid_t pid : processes) {
    const pid_t group = ::getpgid(pid);
    targets.insert(group > 1 && group != ::getpgrp() ? -group : pid);
  }
  for (const pid_t target : targets) ::kill(target, signal);
}

void ProcessTree::signal_own(int number) const {
  // Anywhere but in PID 1 of a container this would end every process of the user.
  if (role_ == Role::container && ::getpid() == 1 && subreapers_.empty()) {
    ::kill(-1, number);
  } else {
    signal(own(), number);
  }
}

bool ProcessTree::kill_everything() {
  const auto deadline = os::Clock::now() + kill_patience;
  subreapers_.clear();
  while (!reap()) {
    if (os::Clock::now() >= deadline) return false;
    signal_own(SIGKILL);
    os::wait_readable(events_.get(), os::Clock::now() + 50ms);
  }
  return true;
}

}  // namespace cordon::supervisor
