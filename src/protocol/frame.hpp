// A frame is one byte of type, four bytes of stream, four bytes of length and that much payload.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/os/fd.hpp"
#include "protocol/cipher.hpp"
#include "protocol/codec.hpp"

namespace cordon::protocol {

/// The host numbers its streams from 1. 0 is the channel itself. Connections are numbered apart.
using StreamId = std::uint32_t;

/// No text starts with one of these bytes, so stray text on the channel is never taken for a frame.
enum class Type : std::uint8_t {
  // The handshake, and the supervisor's last words.
  setup = 0x80,
  hello,
  attestation,
  accepted,
  tree_stored,
  fault,
  // A tree of files.
  tree_entry,
  tree_data,
  tree_end,
  // A command's stream, from the host.
  exec,
  input,
  input_end,
  stop,
  interrupt,  ///< A stop that starts with INT.
  signal,
  // A command's stream, from the supervisor.
  started,
  exec_failed,
  out,
  out_in_fifo,
  err,
  exit,
  // Between Cordon and its background processes. These two have no stream field, and keep their
  // numbers, so that any two releases can tell each other that they differ.
  call = 0x95,
  reply = 0x96,
  // In both directions.
  credit,
  ping,
  // A connection's stream, in both directions.
  connect,
  data,
  data_end,
  data_credit,
  disconnect,
  connected,
  // A question for a name server, from the supervisor, and its answer.
  lookup,
  looked_up,
  // A command's stream, from the host.
  resize,
  // Each on a stream of its own, and answered with the same.
  watch,      ///< The answer waits for a change in the copy since it was last listed.
  make_room,  ///< The folders that it names are emptied.
  // Among tree frames that go where there are files already.
  removal,
  ownership,
};

inline constexpr std::size_t header_size = 9;
inline constexpr std::size_t max_payload = 4U << 20U;
/// How much of a stream or a file goes into one frame.
inline constexpr std::size_t chunk_size = 256U << 10U;

struct Frame {
  Type type = Type::fault;
  StreamId stream = 0;
  std::string_view payload;

  template <class Message>
  Message as() const {
    if (type != Message::type) throw Malformed("a frame came out of turn");
    return decode<Message>(payload);
  }
};

void put_frame(std::string& bytes, const Frame& frame);
/// Takes the first frame off `bytes`, if it is whole. Throws Malformed for an unknown type or a
/// length past the limit.
std::optional<Frame> take_frame(std::string_view& bytes);

/// Frames waiting for a descriptor to take them.
class Outbox {
 public:
  void add(StreamId stream, Type type, std::string_view payload = {});
  template <class Message>
  requires std::is_class_v<Message>
  void add(StreamId stream, const Message& message) { add(stream, Message::type, encode(message)); }
  /// For the channel itself.
  void add(Type type, std::string_view payload = {}) { add(0, type, payload); }
  template <class Message>
  void add(const Message& message) {
    add(0, message);
  }

  /// For what comes before the first frame.
  void add_bytes(std::string_view bytes) { bytes_ += bytes; }
  /// The frames from now on.
  void encrypt(std::string key) { cipher_.emplace(std::move(key)); }

  std::string_view pending() const { return std::string_view(bytes_).substr(sent_); }
  bool empty() const { return sent_ == bytes_.size(); }
  void consume(std::size_t count) { sent_ += count; }

 private:
  std::string bytes_;
  std::size_t sent_ = 0;
  std::optional<Cipher> cipher_;
};

/// Cuts a byte stream into frames. It never holds much more than one.
class Decoder {
 public:
  /// Read into space(), then commit() the count. This ends the life of earlier frames.
  std::span<char> space();
  void commit(std::size_t count);
  /// All after the last frame that was taken.
  void decrypt(std::string key) {
    cipher_.emplace(std::move(key)).apply(std::span(buffer_).subspan(begin_, end_ - begin_));
  }

  /// As take_frame().
  std::optional<Frame> next();

 private:
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::optional<Cipher> cipher_;
};

/// Frames over a pair of non-blocking descriptors, either of which may be absent.
class Link {
 public:
  Link() = default;
  Link(os::Fd in, os::Fd out);

  Outbox& outbox() { return outbox_; }
  /// The next frame that has arrived. It is valid until the next transfer().
  std::optional<Frame> next() { return decoder_.next(); }
  void decrypt_input(std::string key) { decoder_.decrypt(std::move(key)); }
  void discard_input() { decoder_ = {}; }

  /// Poll these two, and hand them to transfer().
  pollfd read_interest() const { return {in_.get(), POLLIN, 0}; }
  pollfd write_interest() const;
  void transfer(const pollfd& read, const pollfd& write);
  /// Writes what the descriptor takes now.
  void push();

  /// Blocks until a frame has arrived, sending meanwhile. Empty at the end or at the deadline.
  std::optional<Frame> receive(os::Clock::time_point deadline = os::never);
  /// Blocks until all is sent. False if the other end has gone or the deadline came first.
  bool flush(os::Clock::time_point deadline = os::never);

  bool can_read() const { return static_cast<bool>(in_); }
  bool can_write() const { return static_cast<bool>(out_); }
  int input_fd() const { return in_.get(); }
  int output_fd() const { return out_.get(); }
  void close_output() { out_.reset(); }

 private:
  os::Fd in_;
  os::Fd out_;
  Decoder decoder_;
  Outbox outbox_;
};

}  // namespace cordon::protocol
