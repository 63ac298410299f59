#include "supervisor/process_tree.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <stdexcept>

#include "os/beneath.hpp"
#include "os/proc.hpp"
#include "text/strings.hpp"

namespace cordon::supervisor {
namespace {

using namespace std::chrono_literals;

constexpr auto kill_patience = 3s;

std::vector<pid_t> descendants() {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : os::list_folder(os::Beneath("/proc").open_folder(""))) {
    const auto pid = to_number<pid_t>(entry.name);
    const auto status = pid ? os::process_status(*pid) : std::nullopt;
    if (status) children.emplace(status->parent, *pid);
  }
  std::vector<pid_t> found{::getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    while (auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

std::chrono::microseconds as_duration(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

}  // namespace

ProcessTree::ProcessTree(Place place) : place_(place) {
  if (place == Place::container && ::getpid() != 1) {
    throw std::runtime_error("the supervisor is not PID 1 of its container");
  }
  // Orphans come to a subreaper as they come to PID 1.
  if (place == Place::host && ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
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
    if (place_ == Place::host) kill_all();
  } catch (const std::exception&) {
    ::_exit(1);  // The host takes this status as a cleanup that is not confirmed.
  }
}

void ProcessTree::begin(pid_t leader) {
  leader_ = leader;
  harvest_ = {};
}

bool ProcessTree::reap() {
  std::array<char, sizeof(signalfd_siginfo)> event{};
  os::read_some(events_.get(), event);
  // Bounded, so that a stream of dying orphans cannot hold off the deadline.
  for (int round = 0; round < 4096; ++round) {
    int status = 0;
    rusage usage{};
    const pid_t pid = ::wait4(-1, &status, WNOHANG | __WALL, &usage);
    if (pid <= 0) return pid < 0 && errno == ECHILD;
    if (WIFSTOPPED(status)) continue;  // A child can ask to be traced, and then reports its stops.
    if (pid == leader_ && !harvest_.leader_status) harvest_.leader_status = status;
    harvest_.cpu += as_duration(usage.ru_utime) + as_duration(usage.ru_stime);
    harvest_.peak_memory =
        std::max(harvest_.peak_memory, static_cast<std::uint64_t>(usage.ru_maxrss) * 1024);
  }
  std::raise(SIGCHLD);
  return false;
}

void ProcessTree::signal_all(int signal) const {
  if (place_ == Place::container) {
    // Anywhere but in PID 1 of a container this would end every process of the user.
    if (::getpid() == 1) ::kill(-1, signal);
    return;
  }
  if (leader_ > 1 && !harvest_.leader_status) ::kill(-leader_, signal);
  for (const pid_t pid : descendants()) {
    if (signal == SIGKILL || harvest_.leader_status || ::getpgid(pid) != leader_) {
      ::kill(pid, signal);
    }
  }
}

bool ProcessTree::kill_all() {
  const auto deadline = os::Clock::now() + kill_patience;
  while (!reap()) {
    if (os::Clock::now() >= deadline) return false;
    signal_all(SIGKILL);
    os::wait_readable(events_.get(), os::Clock::now() + 50ms);
  }
  return true;
}

}  // namespace cordon::supervisor
