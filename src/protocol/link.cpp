#include "protocol/link.hpp"

namespace cordon::protocol {

Link::Link(os::Fd in, os::Fd out) : in_(std::move(in)), out_(std::move(out)) {
  if (in_) os::set_nonblocking(in_.get());
  if (out_) os::set_nonblocking(out_.get());
}

pollfd Link::write_interest() const {
  // With no event asked for, poll still reports that the reader has gone.
  return {out_.get(), static_cast<short>(outbox_.empty() ? 0 : POLLOUT), 0};
}

void Link::transfer(const pollfd& read, const pollfd& write) {
  if ((write.revents & (POLLERR | POLLHUP)) != 0) {
    out_.reset();
  } else if (write.revents != 0) {
    push();
  }
  if (read.revents == 0) return;
  if (const auto count = os::read_some(in_.get(), decoder_.space())) {
    decoder_.commit(*count);
    if (*count == 0) in_.reset();
  }
}

void Link::push() {
  if (!out_ || outbox_.empty()) return;
  if (const auto count = os::write_some(out_.get(), outbox_.pending())) {
    outbox_.consume(*count);
  } else {
    out_.reset();
  }
}

std::optional<Frame> Link::receive(os::Clock::time_point deadline) {
  for (;;) {
    if (auto frame = next()) return frame;
    push();
    std::array entries{read_interest(), write_interest()};
    if (!in_ || !os::poll_until(entries, deadline)) return std::nullopt;
    transfer(entries[0], entries[1]);
  }
}

bool Link::flush(os::Clock::time_point deadline) {
  for (push(); out_ && !outbox_.empty();) {
    pollfd entry = write_interest();
    if (!os::poll_until({&entry, 1}, deadline)) return false;
    transfer({}, entry);
  }
  return outbox_.empty();
}

}  // namespace cordon::protocol
