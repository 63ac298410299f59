#include "protocol/frame.hpp"

#include <algorithm>
#include <cstring>

namespace cordon::protocol {

void Outbox::add(Type type, std::string_view payload) {
  if (payload.size() > max_payload) throw Malformed("a message does not fit into a frame");
  if (sent_ > bytes_.size() / 2) {
    bytes_.erase(0, sent_);
    sent_ = 0;
  }
  put(bytes_, type);
  put(bytes_, static_cast<std::uint32_t>(payload.size()));
  bytes_ += payload;
}

void Outbox::consume(std::size_t count) {
  sent_ += count;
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
  std::string_view bytes = unread();
  if (bytes.empty()) return std::nullopt;
  const auto type = take<Type>(bytes);
  if (type < Type::setup || type > Type::interrupt) throw Malformed("a frame has an unknown type");
  if (bytes.size() < sizeof(std::uint32_t)) return std::nullopt;
  const auto size = take<std::uint32_t>(bytes);
  if (size > max_payload) throw Malformed("a frame is too long");
  if (bytes.size() < size) return std::nullopt;
  begin_ += header_size + size;
  return Frame{type, bytes.substr(0, size)};
}

}  // namespace cordon::protocol
