#include "backend/channel.hpp"

#include <array>
#include <csignal>
#include <vector>

#include "base/host/capture.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {

Channel::Channel(const host::Command& command, int held) : Channel(command, held, Pipes()) {
  log::debug(cat("running ", join(command.argv, " ")));
}

Channel::Channel(const host::Command& command, int held, Pipes pipes)
    : child_(std::in_place, command,
             host::Stdio{pipes.in.read.get(), pipes.out.write.get(), pipes.err.write.get(), held}),
      err_(std::move(pipes.err.read)) {
  os::widen_pipe(pipes.in.write.get());
  os::widen_pipe(pipes.out.read.get());
  os::set_nonblocking(err_.get());
  link_ = protocol::Link(std::move(pipes.out.read), std::move(pipes.in.write));
}

Channel::Channel(std::span<os::Fd, 4> descriptors)
    : others_child_(std::move(descriptors[3])),
      link_(std::move(descriptors[0]), std::move(descriptors[1])),
      err_(std::move(descriptors[2])) {}

bool Channel::read_errors() {
  std::array<char, 16384> buffer;
  const auto count = err_ ? os::read_some(err_.get(), buffer) : std::nullopt;
  if (count == 0U) err_.reset();
  host::keep_tail(errors_, {buffer.data(), count.value_or(0)});
  return count.value_or(0) > 0;
}

void Channel::prepare(std::span<pollfd> entries) const {
  // The process's end comes first, so that its last bytes are seen in the same call.
  entries[0] = {process(), POLLIN, 0};
  entries[1] = link_.read_interest();
  entries[2] = link_.write_interest();
  entries[3] = {err_.get(), POLLIN, 0};
}

void Channel::transfer(std::span<const pollfd> entries) {
  link_.transfer(entries[1], entries[2]);
  if (entries[3].revents != 0) read_errors();
  // A helper of the engine may hold the pipe open after the client has gone.
  if (entries[0].revents != 0 && entries[1].revents == 0) ended_ = true;
}

bool Channel::wait(os::Clock::time_point deadline, std::span<pollfd> others) {
  std::vector<pollfd> entries(interest_count);
  prepare(entries);
  entries.insert(entries.end(), others.begin(), others.end());
  const bool ready = os::poll_until(entries, deadline);
  std::copy(entries.end() - std::ssize(others), entries.end(), others.begin());
  transfer(entries);
  return ready;
}

std::optional<protocol::Frame> Channel::receive(os::Clock::time_point deadline, int stop_fd) {
  for (;;) {
    if (auto frame = link_.next()) return frame;
    if (has_ended() || os::Clock::now() >= deadline) return std::nullopt;
    link_.push();
    pollfd stop{stop_fd, POLLIN, 0};
    wait(deadline, {&stop, 1});
    if (stop.revents != 0) throw Interrupted();
  }
}

std::optional<int> Channel::hang_up(os::Clock::time_point deadline) {
  link_.close_output();
  // A client with output to deliver does not exit.
  while (!ended_ && os::Clock::now() < deadline) {
    link_.discard_input();
    wait(deadline);
  }
  for (int round = 0; round < 16 && read_errors(); ++round) {
  }
  if (child_) return child_->wait_until(os::Clock::now());
  return ended_ ? std::optional(host::Process::unknown_status) : std::nullopt;
}

void Channel::resume() const {
  os::signal_process(process(), SIGCONT);
}

void Channel::kill() {
  child_ ? child_->kill() : os::signal_process(process(), SIGKILL);
}

void Channel::disown() {
  if (child_) child_->disown();
}

}  // namespace cordon::backend
