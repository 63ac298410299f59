#include "supervisor/command.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "supervisor/cgroup.hpp"
#include "supervisor/files.hpp"
#include "supervisor/spawn.hpp"
#include "supervisor/wait_meter.hpp"

namespace cordon::supervisor {
namespace {

using os::Clock;
using std::chrono::duration_cast;
using std::chrono::milliseconds;
using Cause = protocol::Exit::Cause;

class Command {
 public:
  Command(const Surroundings& around, const protocol::Exec& exec, Child child)
      : link_(around.link),
        processes_(around.processes),
        mounts_(around.mounts),
        fifo_(around.fifo),
        child_(std::move(child)),
        deadline_(Clock::now() + exec.timeout),
        output_left_(exec.output_limit.value_or(~0ULL)),
        disk_(around.disk) {
    processes_.begin(child_.pid);
  }

  /// False if the host has gone.
  bool run_to_end() {
    while (!is_over()) {
      if (!link_.can_read() || !link_.can_write()) return false;
      take_frames();
      link_.push();
      wait_and_transfer();
      check_limits();
    }
    return true;
  }

  /// Every writer is dead, so the pipes hold a bounded amount. The bound on rounds is for a writer
  /// that could not be killed.
  void drain_output() {
    for (int round = 0; round < 64; ++round) {
      const bool from_out = forward(child_.out, protocol::Type::out);
      if (!forward(child_.err, protocol::Type::err) && !from_out) return;
    }
  }

  void report(protocol::Exit& exit) const {
    exit.cause = cause_;
    waits_.report(exit);
  }

 private:
  /// A stopped command's whole tree gets the grace. One that ended by itself gets none.
  bool is_over() const {
    if (cause_ == Cause::none) return processes_.harvest().leader_status.has_value();
    return none_left_ || (last_signal_ == SIGTERM && Clock::now() >= deadline_);
  }

  /// The one stop path: INT if that comes first, then TERM, then KILL, with a grace after each.
  void stop(Cause cause, int signal = SIGTERM) {
    if (cause_ != Cause::none) return;
    none_left_ = processes_.reap();
    // Only too much output counts against a command that has already ended.
    if (processes_.harvest().leader_status && cause != Cause::output) return;
    cause_ = cause;
    send(signal);
  }

  void send(int signal) {
    last_signal_ = signal;
    deadline_ =
        Clock::now() + (signal == SIGINT ? protocol::interrupt_grace : protocol::stop_grace);
    processes_.signal_all(signal);
    processes_.signal_all(SIGCONT);
  }

  void check_limits() {
    if (Clock::now() >= deadline_ && last_signal_ == SIGINT) send(SIGTERM);
    if (Clock::now() >= deadline_) stop(Cause::deadline);
    if (disk_ != nullptr && Clock::now() >= disk_->next_step() && disk_->step()) {
      disk_ = nullptr;
      stop(Cause::disk);
    }
  }

  void take_frames() {
    while (const auto frame = link_.next()) {
      if (frame->type == protocol::Type::stop) {
        stop(Cause::host);
      } else if (frame->type == protocol::Type::interrupt) {
        stop(Cause::host, SIGINT);
      } else if (frame->type == protocol::Type::input_end) {
        input_ended_ = true;
      } else if (frame->type == protocol::Type::input) {
        if (child_.input) input_ += frame->payload;
      } else {
        throw protocol::Malformed("a frame came out of turn");
      }
    }
    if (input_ended_ && input_.empty()) child_.input.reset();
  }

  void wait_and_transfer() {
    if (is_over()) return;
    // Back-pressure: while the host is behind, the command's pipes are left to fill.
    const bool has_room = link_.outbox().pending().size() < protocol::chunk_size;
    std::array entries{link_.read_interest(),
                       link_.write_interest(),
                       pollfd{processes_.events(), POLLIN, 0},
                       mounts_.interest(),
                       pollfd{input_.empty() ? -1 : child_.input.get(), POLLOUT, 0},
                       pollfd{has_room && !fifo_is_full_ ? child_.out.get() : -1, POLLIN, 0},
                       pollfd{has_room ? child_.err.get() : -1, POLLIN, 0},
                       pollfd{fifo_is_full_ ? fifo_ : -1, POLLOUT, 0}};
    const auto next_look =
        waits_.begin(child_, !has_room || fifo_is_full_, child_.input && input_.empty());
    os::poll_until(entries, std::min({deadline_, next_look,
                                      disk_ != nullptr ? disk_->next_step() : os::never}));
    waits_.end();
    const auto& [from_host, to_host, children, mount_table, input, out, err, fifo] = entries;

    if (mounts_.lost_a_mount(mount_table)) {
      processes_.kill_all();
      throw std::runtime_error(protocol::uncovered_text);
    }
    link_.transfer(from_host, to_host);
    if (children.revents != 0) none_left_ = processes_.reap();
    if (fifo.revents != 0) fifo_is_full_ = false;
    if (out.revents != 0 && !move_to_fifo()) forward(child_.out, protocol::Type::out);
    if (err.revents != 0) forward(child_.err, protocol::Type::err);
    if (input.revents != 0) feed_input();
  }

  /// An engine relays a few KiB at a time, which is slower than most commands can write. False if
  /// the pipe must be read instead: near the limit, or without a FIFO.
  bool move_to_fifo() {
    if (fifo_ < 0 || output_left_ <= protocol::chunk_size) return false;
    const ssize_t count = ::splice(child_.out.get(), nullptr, fifo_, nullptr, protocol::chunk_size,
                                   SPLICE_F_NONBLOCK);
    fifo_is_full_ = count < 0 && errno == EAGAIN;
    if (count <= 0) return fifo_is_full_;
    output_left_ -= static_cast<std::uint64_t>(count);
    link_.outbox().add(protocol::OutInFifo{static_cast<std::uint32_t>(count)});
    return true;
  }

  bool forward(const os::Fd& pipe, protocol::Type type) {
    static std::array<char, protocol::chunk_size> buffer;
    const auto count = os::read_some(pipe.get(), buffer);
    if (count.value_or(0) == 0) return false;
    const std::size_t allowed = std::min<std::uint64_t>(*count, output_left_);
    output_left_ -= allowed;
    if (allowed > 0) link_.outbox().add(type, {buffer.data(), allowed});
    if (allowed < *count) stop(Cause::output);
    return true;
  }

  void feed_input() {
    if (const auto count = os::write_some(child_.input.get(), input_)) {
      input_.erase(0, *count);
      link_.outbox().add(protocol::InputTaken{static_cast<std::uint32_t>(*count)});
    } else {
      // The command closed its stdin. With nothing more acknowledged, the host stops sending.
      child_.input.reset();
      input_.clear();
    }
  }

  protocol::Link& link_;
  ProcessTree& processes_;
  const MountWatch& mounts_;
  int fifo_;
  bool fifo_is_full_ = false;
  Child child_;
  Clock::time_point deadline_;  ///< Of the command, then of its grace.
  std::uint64_t output_left_;
  DiskMeter* disk_;
  WaitMeter waits_;
  Cause cause_ = Cause::none;
  int last_signal_ = 0;
  bool none_left_ = false;
  std::string input_;
  bool input_ended_ = false;
};

}  // namespace

void run_command(const Surroundings& around, const protocol::Exec& exec) {
  protocol::Link& link = around.link;
  ProcessTree& processes = around.processes;
  if (around.mounts.lost_a_mount()) {
    link.outbox().add(protocol::ExecFailed{protocol::ExecFailed::Step::confine});
    return;
  }
  const bool is_confined = processes.place() == Place::container;
  const std::uint64_t oom_kills = is_confined ? cgroup::oom_kills() : 0;
  const std::uint64_t refused_forks = is_confined ? cgroup::refused_forks() : 0;
  const WayToWorkdir way(around.setup.workspace, exec.workdir);
  if (around.disk != nullptr) around.disk->begin_command();
  const auto began = Clock::now();
  auto spawned = spawn(exec, around.setup.workspace, processes.place());
  if (const auto* failure = std::get_if<protocol::ExecFailed>(&spawned)) {
    link.outbox().add(*failure);
    return;
  }
  link.outbox().add(protocol::Type::started);

  Command command(around, exec, std::get<Child>(std::move(spawned)));
  if (!command.run_to_end()) return;
  protocol::Exit exit{.duration = duration_cast<milliseconds>(Clock::now() - began)};
  exit.tree_is_dead = processes.kill_all();
  command.drain_output();

  const auto& harvest = processes.harvest();
  const int status = harvest.leader_status.value_or(SIGKILL);
  command.report(exit);
  if (is_confined) way.reopen();
  if (around.disk != nullptr) {
    if (around.disk->end_command() && exit.cause == Cause::none) exit.cause = Cause::disk;
    exit.least_free_space = around.disk->least_free_space();
  }
  exit.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  exit.oom_killed = is_confined && cgroup::oom_kills() > oom_kills;
  exit.hit_pids_limit = is_confined && cgroup::refused_forks() > refused_forks;
  exit.cpu = duration_cast<milliseconds>(harvest.cpu);
  exit.peak_memory = harvest.peak_memory;
  link.outbox().add(exit);
}

}  // namespace cordon::supervisor
