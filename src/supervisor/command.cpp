#include "supervisor/command.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "supervisor/cgroup.hpp"
#include "supervisor/disk_meter.hpp"
#include "supervisor/spawn.hpp"

namespace cordon::supervisor {
namespace {

using posix::Clock;
using std::chrono::duration_cast;
using std::chrono::milliseconds;
using Cause = wire::Exit::Cause;

class Command {
 public:
  Command(const Surroundings& around, const wire::Exec& exec, Child child)
      : link_(around.link),
        processes_(around.processes),
        mounts_(around.mounts),
        fifo_(around.fifo),
        child_(std::move(child)),
        deadline_(Clock::now() + exec.timeout),
        output_left_(exec.output_limit.value_or(~0ULL)) {
    processes_.begin(child_.pid);
    if (const auto limit = around.setup.disk_limit) disk_.emplace(around.setup.workspace, *limit);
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
      const bool from_out = forward(child_.out, wire::Type::out);
      if (!forward(child_.err, wire::Type::err) && !from_out) return;
    }
  }

  Cause cause() const { return cause_; }

 private:
  /// A stopped command's whole tree gets the grace. One that ended by itself gets none.
  bool is_over() const {
    if (cause_ == Cause::none) return processes_.harvest().leader_status.has_value();
    return none_left_ || Clock::now() >= deadline_;
  }

  /// The one stop path: TERM now, and KILL once the grace has passed.
  void stop(Cause cause) {
    if (cause_ != Cause::none) return;
    none_left_ = processes_.reap();
    // Only too much output counts against a command that has already ended.
    if (processes_.harvest().leader_status && cause != Cause::output) return;
    cause_ = cause;
    deadline_ = Clock::now() + wire::stop_grace;
    processes_.signal_all(SIGTERM);
    processes_.signal_all(SIGCONT);
  }

  void check_limits() {
    if (Clock::now() >= deadline_) stop(Cause::deadline);
    if (disk_ && Clock::now() >= disk_->next_step() && disk_->step()) {
      disk_.reset();
      stop(Cause::disk);
    }
  }

  void take_frames() {
    while (const auto frame = link_.next()) {
      if (frame->type == wire::Type::stop) {
        stop(Cause::host);
      } else if (frame->type == wire::Type::input_end) {
        input_ended_ = true;
      } else if (frame->type == wire::Type::input) {
        if (child_.input) input_ += frame->payload;
      } else {
        throw wire::Malformed("a frame came out of turn");
      }
    }
    if (input_ended_ && input_.empty()) child_.input.reset();
  }

  void wait_and_transfer() {
    if (is_over()) return;
    // Back-pressure: while the host is behind, the command's pipes are left to fill.
    const bool has_room = link_.outbox().pending().size() < wire::chunk_size;
    std::array entries{link_.read_interest(),
                       link_.write_interest(),
                       pollfd{processes_.events(), POLLIN, 0},
                       mounts_.interest(),
                       pollfd{input_.empty() ? -1 : child_.input.get(), POLLOUT, 0},
                       pollfd{has_room && !fifo_is_full_ ? child_.out.get() : -1, POLLIN, 0},
                       pollfd{has_room ? child_.err.get() : -1, POLLIN, 0},
                       pollfd{fifo_is_full_ ? fifo_ : -1, POLLOUT, 0}};
    posix::poll_until(entries, std::min(deadline_, disk_ ? disk_->next_step() : posix::never));
    const auto& [from_host, to_host, children, mount_table, input, out, err, fifo] = entries;

    if (mounts_.lost_a_mount(mount_table)) {
      processes_.kill_all();
      throw std::runtime_error(wire::uncovered_text);
    }
    link_.transfer(from_host, to_host);
    if (children.revents != 0) none_left_ = processes_.reap();
    if (fifo.revents != 0) fifo_is_full_ = false;
    if (out.revents != 0 && !move_to_fifo()) forward(child_.out, wire::Type::out);
    if (err.revents != 0) forward(child_.err, wire::Type::err);
    if (input.revents != 0) feed_input();
  }

  /// An engine relays a few KiB at a time, which is slower than most commands can write. False if
  /// the pipe must be read instead: at its end, near the limit, or without a FIFO.
  bool move_to_fifo() {
    if (fifo_ < 0 || output_left_ <= wire::chunk_size) return false;
    const ssize_t count =
        ::splice(child_.out.get(), nullptr, fifo_, nullptr, wire::chunk_size, SPLICE_F_NONBLOCK);
    fifo_is_full_ = count < 0 && errno == EAGAIN;
    if (count <= 0) return fifo_is_full_;
    output_left_ -= static_cast<std::uint64_t>(count);
    link_.outbox().add(wire::OutInFifo{static_cast<std::uint32_t>(count)});
    return true;
  }

  bool forward(posix::Fd& pipe, wire::Type type) {
    static std::array<char, wire::chunk_size> buffer;
    const auto count = pipe ? posix::read_some(pipe.get(), buffer) : std::nullopt;
    if (count == 0U) pipe.reset();
    if (count.value_or(0) == 0) return false;
    const std::size_t allowed = std::min<std::uint64_t>(*count, output_left_);
    output_left_ -= allowed;
    if (allowed > 0) link_.outbox().add(type, {buffer.data(), allowed});
    if (allowed < *count) stop(Cause::output);
    return true;
  }

  void feed_input() {
    if (const auto count = posix::write_some(child_.input.get(), input_)) {
      input_.erase(0, *count);
      link_.outbox().add(wire::InputTaken{static_cast<std::uint32_t>(*count)});
    } else {
      // The command closed its stdin. With nothing more acknowledged, the host stops sending.
      child_.input.reset();
      input_.clear();
    }
  }

  posix::Link& link_;
  ProcessTree& processes_;
  const MountWatch& mounts_;
  int fifo_;
  bool fifo_is_full_ = false;
  Child child_;
  Clock::time_point deadline_;  ///< Of the command, then of its grace.
  std::uint64_t output_left_;
  std::optional<DiskMeter> disk_;
  Cause cause_ = Cause::none;
  bool none_left_ = false;
  std::string input_;
  bool input_ended_ = false;
};

}  // namespace

void run_command(const Surroundings& around, const wire::Exec& exec) {
  posix::Link& link = around.link;
  ProcessTree& processes = around.processes;
  if (around.mounts.lost_a_mount()) {
    link.outbox().add(wire::ExecFailed{wire::ExecFailed::Step::confine});
    return;
  }
  const bool has_cgroup = processes.place() == Place::container;
  const std::uint64_t oom_kills = has_cgroup ? cgroup::oom_kills() : 0;
  const std::uint64_t refused_forks = has_cgroup ? cgroup::refused_forks() : 0;
  const auto began = Clock::now();
  auto spawned = spawn(exec, around.setup.workspace, processes.place());
  if (const auto* failure = std::get_if<wire::ExecFailed>(&spawned)) {
    link.outbox().add(*failure);
    return;
  }
  link.outbox().add(wire::Type::started);

  Command command(around, exec, std::get<Child>(std::move(spawned)));
  if (!command.run_to_end()) return;
  wire::Exit exit{.duration = duration_cast<milliseconds>(Clock::now() - began)};
  exit.tree_is_dead = processes.kill_all();
  command.drain_output();

  const auto& harvest = processes.harvest();
  const int status = harvest.leader_status.value_or(SIGKILL);
  exit.cause = command.cause();
  exit.code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  exit.oom_killed = has_cgroup && cgroup::oom_kills() > oom_kills;
  exit.hit_pids_limit = has_cgroup && cgroup::refused_forks() > refused_forks;
  exit.cpu = duration_cast<milliseconds>(harvest.cpu);
  exit.peak_memory = harvest.peak_memory;
  link.outbox().add(exit);
}

}  // namespace cordon::supervisor
