#include "supervisor/server.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <system_error>
#include <thread>

#include "base/os/cgroup.hpp"
#include "base/os/fd.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "supervisor/file_jobs.hpp"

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

/// Blocks until a process of this sandbox listens at this TCP port, unless it is 0. It makes no
/// connection, which a server might count or log. Then it waits up to a second for the sandbox's
/// processes to rest, since a server such as PostgreSQL opens its port a moment before it takes
/// clients.
void await_readiness(std::uint16_t port) {
  while (port != 0 && !listens_itself(port)) std::this_thread::sleep_for(10ms);
  const auto deadline = os::Clock::now() + 1s;
  // One look can fall between a process that went to sleep and the one that it woke.
  for (int looks = 0; looks < 3 && os::Clock::now() < deadline;) {
    std::this_thread::sleep_for(5ms);
    looks = others_rest() ? looks + 1 : 0;
  }
}

}  // namespace

using protocol::ExecFailed;
using protocol::Type;

void Server::run() {
  protocol::Link& link = context_.link;
  while (link.can_read() && link.can_write()) {
    while (const auto frame = link.next()) take(*frame);
    while (const auto frame = context_.input.next()) take(*frame);
    advance();
    link.push();
    wait_and_transfer();
  }
}

std::set<pid_t> Server::kept_processes() const {
  std::set<pid_t> kept = processes_.subreapers();
  for (const auto& entry : entries_) kept.erase(entry.second.command->subreaper());
  return kept;
}

bool Server::any_is_running() const {
  return !kept_processes().empty() || any_of(entries_, [](const auto& entry) {
    return !entry.second.only_reads && entry.second.command->is_running();
  });
}

std::size_t Server::count_commands() const {
  return std::count_if(entries_.begin(), entries_.end(),
                       [](const auto& entry) { return !entry.second.only_reads; });
}

Command* Server::queued() {
  for (auto& [stream, entry] : entries_) {
    if (!entry.command->is_lasting()) return &*entry.command;
  }
  return nullptr;
}

void Server::take(const protocol::Frame& frame) {
  if (protocol::Connections::carries(frame)) {
    context_.connections.take(frame);
  } else if (frame.type == Type::looked_up) {
    context_.names.take(frame.as<protocol::LookedUp>());
  } else if (frame.type == Type::ping) {
    outbox().add(frame.stream, Type::ping);
  } else if (frame.type == Type::watch) {
    watch_.answer_at_change(frame.stream);
  } else if (frame.type == Type::make_room) {
    if (is_confined()) empty_folders(frame.payload);
    outbox().add(frame.stream, Type::make_room);
  } else if (frame.type == Type::exec) {
    start(frame.stream, frame.as<protocol::Exec>());
  } else if (const auto found = entries_.find(frame.stream); found != entries_.end()) {
    // A command that has already ended must not count as stopped.
    if (frame.type == Type::stop || frame.type == Type::interrupt) reap();
    found->second.command->take(frame);
  }
  // Anything else is for a command that ended while the frame was on its way.
}

Builtin Server::builtin_for(const protocol::Exec& exec, int watch) const {
  if (exec.fetch) return [&] { write_matching_files(context_.workspace, *exec.fetch); };
  if (exec.files)
    return [&, watch] { do_file_job(*exec.files, context_.workspace, context_.tree, watch); };
  if (exec.awaited_port) return [&] { await_readiness(*exec.awaited_port); };
  return {};
}

void Server::start(protocol::StreamId stream, const protocol::Exec& exec) {
  if (entries_.contains(stream) || (!exec.is_lasting && queued() != nullptr))
    throw protocol::Malformed("a frame came out of turn");
  const int fifo = exec.uses_fifo ? context_.fifo : -1;
  if (fifo >= 0) os::write_all(fifo, protocol::receipt, "cannot write to the named pipe");
  if (lost_a_mount_ || context_.mounts.lost_a_mount()) {
    if (!entries_.empty()) throw std::runtime_error(protocol::uncovered_text);
    lost_a_mount_ = true;
    return outbox().add(stream, ExecFailed{ExecFailed::Step::confine});
  }
  const bool only_reads = exec.files && !exec.files->writes();
  if (context_.disk != nullptr && !only_reads && !any_is_running()) context_.disk->begin_command();
  const bool has_company = count_commands() > 0 || !kept_processes().empty();
  const int watch = exec.files && exec.files->watches ? watch_.fd() : -1;
  for (auto& other : entries_) other.second.had_company |= !only_reads;
  Entry& entry = entries_[stream];
  entry.had_company = has_company;
  entry.only_reads = only_reads;
  entry.keeps_processes = exec.keeps_processes;
  if (is_confined()) {
    entry.way.emplace(context_.workspace, exec.workdir);
    entry.oom_kills = oom_kills_.mark();
    entry.refused_forks = os::cgroup::refused_forks();
  }
  try {
    entry.command.emplace(
        stream, exec,
        start_child(exec, context_.workspace, context_.oom_score, builtin_for(exec, watch), watch),
        processes_, outbox(), fifo);
    no_child_left_ = false;
  } catch (const std::system_error& error) {
    entries_.erase(stream);
    outbox().add(stream, ExecFailed{ExecFailed::Step::prepare, error.code().value()});
  }
}

void Server::wait_and_transfer() {
  protocol::Link& link = context_.link;
  polled_ = {
      link.read_interest(),       link.write_interest(),          {processes_.events(), POLLIN, 0},
      context_.mounts.interest(), context_.input.read_interest(), watch_.interest(),
      context_.names.interest()};
  constexpr std::size_t own_count = 7;
  const std::size_t first_connection = own_count + entries_.size() * Command::interest_count;
  polled_.resize(first_connection);
  auto deadline = context_.connections.prepare(polled_);
  const auto part = [&](std::size_t index) {
    return std::span(polled_).subspan(own_count + index * Command::interest_count,
                                      Command::interest_count);
  };
  DiskMeter* disk = any_is_running() ? context_.disk : nullptr;
  if (disk != nullptr) deadline = std::min(deadline, disk->next_step());
  std::size_t index = 0;
  for (auto& [stream, entry] : entries_)
    deadline = std::min(deadline, entry.command->prepare(part(index++)));
  os::poll_until(polled_, deadline);

  lost_a_mount_ = lost_a_mount_ || context_.mounts.lost_a_mount(polled_[3]);
  if (lost_a_mount_ && !entries_.empty()) {
    processes_.kill_everything();
    throw std::runtime_error(protocol::uncovered_text);
  }
  link.transfer(polled_[0], polled_[1]);
  context_.input.transfer(polled_[4], {});
  watch_.transfer(polled_[5], outbox());
  context_.names.transfer(polled_[6]);
  context_.connections.transfer(std::span(polled_).subspan(first_connection));
  if (polled_[2].revents != 0) reap();
  index = 0;
  for (auto& [stream, entry] : entries_) entry.command->transfer(part(index++));
  if (disk != nullptr && os::Clock::now() >= disk->next_step() && disk->step()) stop_all_for_disk();
}

void Server::reap() {
  no_child_left_ = processes_.reap([this](pid_t pid, int status, const rusage& usage) {
    for (auto& [stream, entry] : entries_) {
      if (entry.command->is_lasting() && entry.command->note_end_of(pid, status, usage)) return;
    }
    if (Command* command = queued()) command->note_end_of(pid, status, usage);
  });
}

/// Nothing says which of them wrote.
void Server::stop_all_for_disk() {
  for (const pid_t subreaper : kept_processes())
    ProcessTree::signal(ProcessTree::below(subreaper), SIGKILL);
  for (auto& [stream, entry] : entries_) {
    if (!entry.only_reads) entry.command->stop(Command::Cause::disk, SIGTERM);
  }
}

void Server::advance() {
  const Command* in_queue = queued();
  const pid_t queued_leader = in_queue != nullptr ? in_queue->leader() : 0;
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    if (entry->second.command->advance(no_child_left_, queued_leader)) {
      report(entry->first, entry->second);
      entry = entries_.erase(entry);
    } else {
      ++entry;
    }
  }
}

void Server::report(protocol::StreamId stream, Entry& entry) {
  if (const auto& failure = entry.command->failure()) return outbox().add(stream, *failure);
  protocol::Exit exit = entry.command->finish();
  if (entry.way) entry.way->reopen();
  if (context_.disk != nullptr && !entry.only_reads) {
    if (context_.disk->end_command(count_commands() == 1)) {
      if (exit.cause == Command::Cause::none) exit.cause = Command::Cause::disk;
      stop_all_for_disk();
    }
    exit.least_free_space = context_.disk->least_free_space();
  }
  if (is_confined()) count_limits(entry, exit);
  if (!entry.only_reads && count_commands() == 1 && !entry.keeps_processes &&
      kept_processes().empty())
    context_.names.release();
  outbox().add(stream, exit);
}

/// The kernel counts for the whole sandbox. Among several commands, an OOM kill goes to one that
/// ends as the kernel's victims do, or as a shell does whose last program was one.
void Server::count_limits(const Entry& entry, protocol::Exit& exit) {
  const bool failed = exit.code != 0 || exit.signal != 0;
  const bool was_killed =
      exit.cause == Command::Cause::none && (exit.signal == SIGKILL || exit.code == 128 + SIGKILL);
  if (oom_kills_.unclaimed_since(entry.oom_kills)) {
    exit.oom_killed = !entry.had_company || was_killed;
    exit.oom_nearby = !exit.oom_killed && failed && exit.cause != Command::Cause::host;
    if (exit.oom_killed) oom_kills_.claim_one();
  }
  exit.hit_pids_limit = (!entry.had_company || (failed && exit.cause != Command::Cause::host)) &&
                        os::cgroup::refused_forks() > entry.refused_forks;
}

}  // namespace cordon::supervisor
