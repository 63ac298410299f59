#include "protocol/frame.hpp"

#include <algorithm>
#include <cstring>

namespace cordon::protocol {

namespace {

bool has_stream_field(Type type) {
  return type != Type::call && type != Type::reply;
}

}  // namespace

void put_frame(std::string& bytes, const Frame& frame) {
  if (frame.payload.size() > max_payload) throw Malformed("a message does not fit into a frame");
  put(bytes, frame.type);
  if (has_stream_field(frame.type)) put(bytes, frame.stream);
  put(bytes, static_cast<std::uint32_t>(frame.payload.size()));
  bytes += frame.payload;
}

std::optional<Frame> take_frame(std::string_view& bytes) {
  if (bytes.empty()) return std::nullopt;
  std::string_view rest = bytes;
  Frame frame{.type = take<Type>(rest)};
  if (frame.type < Type::setup || frame.type > Type::ownership)
    throw Malformed("a frame has an unknown type");
  if (rest.size() < (has_stream_field(frame.type) ? 8U : 4U)) return std::nullopt;
  if (has_stream_field(frame.type)) frame.stream = take<StreamId>(rest);
  const auto size = take<std::uint32_t>(rest);
  if (size > max_payload) throw Malformed("a frame is too long");
  if (rest.size() < size) return std::nullopt;
  frame.payload = take_bytes(rest, size);
  bytes = rest;
  return frame;
}

void Outbox::add(StreamId stream, Type type, std::string_view payload) {
  if (sent_ > bytes_.size() / 2) {
    bytes_.erase(0, sent_);
    sent_ = 0;
  }
  const std::size_t start = bytes_.size();
  put_frame(bytes_, {type, stream, payload});
  if (cipher_) cipher_->apply(std::span(bytes_).subspan(start));
}

void Decoder::commit(std::size_t count) {
  if (cipher_) cipher_->apply(std::span(buffer_).subspan(end_, count));
  end_ += count;
}

std::span<char> Decoder::space() {
  // Most channels only ever carry a few small frames, so the buffer grows when a read fills it.
  constexpr std::size_t smallest = 4096;
  const bool was_filled = end_ == buffer_.size();
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  if (end_ == buffer_.size() || (was_filled && buffer_.size() < 2 * chunk_size)) {
    buffer_.resize(std::max(smallest, 2 * buffer_.size()));
  }
  return {buffer_.data() + end_, buffer_.size() - end_};
}

std::optional<Frame> Decoder::next() {
  std::string_view bytes(buffer_.data() + begin_, end_ - begin_);
  const auto frame = take_frame(bytes);
  begin_ = end_ - bytes.size();
  return frame;
}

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
