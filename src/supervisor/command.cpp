#include "supervisor/command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace cordon::supervisor {
namespace {

using os::Clock;
using std::chrono::duration_cast;
using std::chrono::milliseconds;

/// Not every end of a process wakes the supervisor, and a kill may have to be repeated.
constexpr auto look_while_ending = 20ms;

std::chrono::microseconds as_duration(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

}  // namespace

Command::Command(protocol::StreamId stream, const protocol::Exec& exec, Child child,
                 ProcessTree& processes, protocol::Outbox& outbox, int fifo)
    : stream_(stream),
      processes_(processes),
      outbox_(outbox),
      child_(std::move(child)),
      relay_(stream, exec, child_, outbox, fifo),
      is_lasting_(exec.is_lasting),
      keeps_processes_(exec.is_lasting && exec.keeps_processes),
      has_terminal_(exec.terminal.has_value()),
      grace_(exec.grace),
      deadline_(began_ + exec.timeout) {
  (is_lasting_ ? subreaper_ : leader_) = child_.pid;
  if (is_lasting_) processes_.add_subreaper(subreaper_);
}

void Command::take(const protocol::Frame& frame) {
  if (frame.type == protocol::Type::stop) {
    stop(Cause::host, SIGTERM);
  } else if (frame.type == protocol::Type::interrupt) {
    stop(Cause::host, SIGINT);
  } else if (frame.type == protocol::Type::signal) {
    const int number = frame.as<protocol::Signal>().number;
    if (leader_ > 1 && !status_) ProcessTree::signal({leader_}, number);
  } else {
    relay_.take(frame);
  }
}

void Command::stop(Cause cause, int signal) {
  if (exit_.cause != Cause::none) return;
  // Only too much output counts against a command that has already ended.
  if (!status_ || cause == Cause::output) exit_.cause = cause;
  if (!status_ && phase_ == Phase::running)
    enter(signal == SIGINT ? Phase::interrupted : Phase::terminated);
}

void Command::enter(Phase phase) {
  phase_ = phase;
  if (phase == Phase::killed) {
    exit_.duration = duration_cast<milliseconds>(Clock::now() - began_);
    deadline_ = Clock::now() + kill_patience;
    return;
  }
  deadline_ = Clock::now() + grace_;
  signal_all(phase == Phase::interrupted ? SIGINT : SIGTERM);
  if (has_terminal_) signal_all(SIGHUP);  // An interactive shell ignores the other two.
  signal_all(SIGCONT);
}

std::vector<pid_t> Command::members() const {
  if (!is_lasting_) return processes_.own();
  if (subreaper_ != 0) return ProcessTree::below(subreaper_);
  // What lost its subreaper has come to the supervisor, among the processes of the queue's command.
  return lost_subreaper_ ? processes_.own(queued_) : std::vector<pid_t>();
}

void Command::signal_all(int signal) const {
  is_lasting_ ? ProcessTree::signal(members(), signal) : processes_.signal_own(signal);
}

bool Command::is_gone(bool no_child_left) const {
  if (is_lasting_) return subreaper_ == 0 && members().empty();
  return status_ && (no_child_left || (processes_.has_subreapers() && members().empty()));
}

Clock::time_point Command::prepare(std::span<pollfd> entries) {
  entries[0] = {child_.exec_failure.get(), POLLIN, 0};
  entries[1] = {child_.report.get(), POLLIN, 0};
  const auto next_look = relay_.prepare(entries.subspan(2), has_started_);
  return std::min(
      {deadline_, next_look, is_running() ? os::never : Clock::now() + look_while_ending});
}

void Command::transfer(std::span<const pollfd> entries) {
  if (entries[1].revents != 0) read_report();
  if (!has_started_) read_start();
  relay_.transfer(entries.subspan(2));
  if (relay_.passed_its_limit()) stop(Cause::output, SIGTERM);
}

void Command::read_start() {
  std::array<char, 64> bytes{};
  if (child_.exec_failure) {
    const auto count = os::read_some(child_.exec_failure.get(), bytes);
    if (!count) return;
    if (*count > 0) failure_ = protocol::decode<protocol::ExecFailed>({bytes.data(), *count});
    child_.exec_failure.reset();
  }
  // A signal from the host needs the pid, and may follow this frame at once.
  if (failure_ || has_started_ || (leader_ == 0 && child_.report)) return;
  has_started_ = true;
  outbox_.add(stream_, protocol::Type::started);
}

void Command::read_report() {
  int number = 0;
  while (child_.report) {
    const auto count =
        os::read_some(child_.report.get(), {reinterpret_cast<char*>(&number), sizeof number});
    if (!count) return;
    if (*count != sizeof number) {
      child_.report.reset();
    } else if (leader_ == 0) {
      leader_ = number;
    } else {
      status_ = number;
    }
  }
}

bool Command::note_end_of(pid_t pid, int status, const rusage& usage) {
  if (is_lasting_ && pid != subreaper_) return false;
  if (is_lasting_) {
    read_report();
    subreaper_ = 0;
    lost_subreaper_ = WIFSIGNALED(status);
    status_ = status_.value_or(SIGKILL);
  } else if (pid == leader_ && !status_) {
    status_ = status;
  }
  cpu_ += as_duration(usage.ru_utime) + as_duration(usage.ru_stime);
  exit_.peak_memory =
      std::max(exit_.peak_memory, static_cast<std::uint64_t>(usage.ru_maxrss) * 1024);
  return true;
}

bool Command::advance(bool no_child_left, pid_t queued) {
  queued_ = queued;
  const bool is_due = Clock::now() >= deadline_;
  if (phase_ == Phase::running && !status_) {
    if (is_due) stop(Cause::deadline, SIGTERM);
    return false;
  }
  // What it leaves stays below its subreaper, and so is no other command's.
  exit_.tree_is_dead =
      (keeps_processes_ && phase_ == Phase::running && !lost_subreaper_) || is_gone(no_child_left);
  // A stopped command's whole tree gets the grace. One that ended by itself gets none.
  if (phase_ == Phase::running) {
    if (!exit_.tree_is_dead && !lost_subreaper_) exit_.leftovers = members().size();
    enter(Phase::killed);
  } else if (phase_ == Phase::killed) {
    if (is_due) return true;
  } else if (exit_.tree_is_dead || is_due || lost_subreaper_) {
    const bool gets_term = phase_ == Phase::interrupted && !exit_.tree_is_dead && !lost_subreaper_;
    enter(gets_term ? Phase::terminated : Phase::killed);
  }
  if (phase_ == Phase::killed && !exit_.tree_is_dead) signal_all(SIGKILL);
  if (exit_.tree_is_dead) read_start();
  return exit_.tree_is_dead;
}

protocol::Exit Command::finish() {
  relay_.finish(exit_);
  if (relay_.passed_its_limit() && exit_.cause == Cause::none) exit_.cause = Cause::output;
  const int status = status_.value_or(SIGKILL);
  exit_.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  exit_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  exit_.cpu = duration_cast<milliseconds>(cpu_);
  return exit_;
}

}  // namespace cordon::supervisor
