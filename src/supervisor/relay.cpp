#include "supervisor/relay.hpp"

#include <fcntl.h>

#include <cerrno>

namespace cordon::supervisor {

using protocol::Type;

Relay::Relay(protocol::StreamId stream, const protocol::Exec& exec, Child& child,
             protocol::Outbox& outbox, int fifo)
    : stream_(stream),
      child_(child),
      outbox_(outbox),
      fifo_(fifo),
      credit_(static_cast<std::int64_t>(protocol::window_of(exec))),
      output_left_(exec.output_limit.value_or(~0ULL)),
      input_ended_(!exec.has_input),
      is_terminal_(exec.terminal.has_value()) {}

void Relay::take(const protocol::Frame& frame) {
  if (frame.type == Type::input_end) {
    input_ended_ = true;
  } else if (frame.type == Type::input) {
    if (child_.input) input_ += frame.payload;
  } else if (frame.type == Type::resize) {
    resize_terminal(child_.out.get(), frame.as<protocol::Window>());
  } else {
    credit_ += frame.as<protocol::Credit>().count;
  }
}

/// A terminal cannot be closed for input alone, and its Ctrl-D ends only one read.
os::Clock::time_point Relay::end_input() {
  if (!is_terminal_) {
    child_.input.reset();
    return os::never;
  }
  if (os::Clock::now() >= next_end_of_input_) {
    type_end_of_input(child_.input.get(), child_.writing_ends[0].get());
    next_end_of_input_ = os::Clock::now() + std::chrono::milliseconds(100);
  }
  return next_end_of_input_;
}

os::Clock::time_point Relay::prepare(std::span<pollfd> entries, bool has_started) {
  const auto next_look = input_ended_ && input_.empty() ? end_input() : os::never;
  // Back-pressure: while its reader or the whole channel is behind, the pipes are left to fill.
  const bool has_room = credit_ > 0 && outbox_.pending().size() < protocol::chunk_size;
  const bool reads = has_started && has_room && !fifo_is_full_;
  entries[0] = {input_.empty() ? -1 : child_.input.get(), POLLOUT, 0};
  entries[1] = {reads ? child_.out.get() : -1, POLLIN, 0};
  entries[2] = {reads ? child_.err.get() : -1, POLLIN, 0};
  entries[3] = {fifo_is_full_ ? fifo_ : -1, POLLOUT, 0};
  return std::min(next_look,
                  waits_.begin(child_, !has_room || fifo_is_full_, child_.input && input_.empty()));
}

void Relay::transfer(std::span<const pollfd> entries) {
  waits_.end();
  if (entries[3].revents != 0) fifo_is_full_ = false;
  // They take turns to be first, or one that fills the FIFO would starve the other.
  for (int turn = 0; turn < 2; ++turn) {
    const bool is_err = (turn == 0) == err_is_first_;
    const os::Fd& pipe = is_err ? child_.err : child_.out;
    const Type type = is_err ? Type::err : Type::out;
    if (entries[is_err ? 2 : 1].revents != 0 && !move_to_fifo(pipe, type)) forward(pipe, type);
  }
  if (entries[1].revents != 0 || entries[2].revents != 0)
    err_is_first_ = fifo_is_full_ && !err_is_first_;
  if (entries[0].revents != 0) feed_input();
}

/// An engine relays a few KiB at a time, which is slower than most commands can write. False if
/// the pipe must be read instead: near the limit, or without a FIFO.
bool Relay::move_to_fifo(const os::Fd& pipe, Type type) {
  if (fifo_ < 0 || output_left_ <= protocol::chunk_size) return false;
  const ssize_t count =
      ::splice(pipe.get(), nullptr, fifo_, nullptr, protocol::chunk_size, SPLICE_F_NONBLOCK);
  fifo_is_full_ = count < 0 && errno == EAGAIN;
  if (count <= 0) return fifo_is_full_;
  output_left_ -= static_cast<std::uint64_t>(count);
  outbox_.add(stream_, protocol::OutInFifo{static_cast<std::uint32_t>(count), type == Type::err});
  return true;
}

std::size_t Relay::forward(const os::Fd& pipe, Type type) {
  static std::array<char, protocol::chunk_size> buffer;
  const std::size_t count = os::read_some(pipe.get(), buffer).value_or(0);
  const std::size_t allowed = std::min<std::uint64_t>(count, output_left_);
  output_left_ -= allowed;
  passed_its_limit_ = passed_its_limit_ || allowed < count;
  if (allowed == 0) return count;
  outbox_.add(stream_, type, {buffer.data(), allowed});
  credit_ -= static_cast<std::int64_t>(protocol::header_size + allowed);
  return count;
}

void Relay::feed_input() {
  if (const auto count = os::write_some(child_.input.get(), input_)) {
    input_.erase(0, *count);
    outbox_.add(stream_, protocol::Credit{static_cast<std::uint32_t>(*count)});
  } else {
    // The command closed its stdin. With nothing more acknowledged, the host stops sending.
    child_.input.reset();
    input_.clear();
  }
}

// A pipe holds at most 1 MiB. The bound is for a writer that is still there: one that could not be
// killed, or another command that opened the pipe through /proc.
void Relay::finish(protocol::Exit& exit) {
  std::size_t sent = 0;
  for (int round = 0; round < 64 && sent < (2U << 20U); ++round) {
    const std::size_t from_out = forward(child_.out, Type::out);
    const std::size_t count = from_out + forward(child_.err, Type::err);
    if (count == 0) break;
    sent += count;
  }
  waits_.report(exit);
}

}  // namespace cordon::supervisor
