// A frame is one byte of type, four bytes of length and that much payload.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "protocol/codec.hpp"

namespace cordon::protocol {

/// No text starts with one of these bytes, so stray text on the channel is never taken for a frame.
enum class Type : std::uint8_t {
  // From the host.
  setup = 0x80,
  accepted,
  exec,
  input,
  input_end,
  stop,
  fetch,
  // From the supervisor.
  hello,
  attestation,
  started,
  exec_failed,
  out,
  out_in_fifo,
  err,
  input_taken,
  exit,
  tree_stored,
  fault,
  // A tree of files, in either direction.
  tree_entry,
  tree_data,
  tree_end,
  // Between Cordon and its own background processes.
  call,
  reply,
  // Later additions, so that the numbers above stay.
  ping,       ///< From the host to an idle supervisor, which sends it back.
  interrupt,  ///< A stop that starts with INT.
};

inline constexpr std::size_t header_size = 5;
inline constexpr std::size_t max_payload = 4U << 20U;
/// How much of a stream or a file goes into one frame.
inline constexpr std::size_t chunk_size = 256U << 10U;

struct Frame {
  Type type = Type::fault;
  std::string_view payload;

  template <class Message>
  Message as() const {
    if (type != Message::type) throw Malformed("a frame came out of turn");
    return decode<Message>(payload);
  }
};

/// Frames waiting for a descriptor to take them.
class Outbox {
 public:
  void add(Type type, std::string_view payload = {});
  template <class Message>
  void add(const Message& message) {
    add(Message::type, encode(message));
  }

  std::string_view pending() const { return std::string_view(bytes_).substr(sent_); }
  bool empty() const { return sent_ == bytes_.size(); }
  void consume(std::size_t count);

 private:
  std::string bytes_;
  std::size_t sent_ = 0;
};

/// Cuts a byte stream into frames. It never holds much more than one.
class Decoder {
 public:
  /// Read into space(), then commit() the count. This ends the life of earlier frames.
  std::span<char> space();
  void commit(std::size_t count) { end_ += count; }

  /// Throws Malformed for an unknown type or a length past the limit.
  std::optional<Frame> next();

  /// The bytes that are not yet part of a frame.
  std::string_view unread() const {
    return std::string_view(buffer_).substr(begin_, end_ - begin_);
  }

 private:
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace cordon::protocol
