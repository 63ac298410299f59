// Sockets that continue at the other end of the channel. Both ends have one of these in their loop.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "base/os/fd.hpp"
#include "protocol/frame.hpp"

namespace cordon::protocol {

class Connections {
 public:
  /// Open at a time, from each end. More wait in the listener's backlog.
  static constexpr std::size_t most = 256;
  static constexpr std::size_t window = 2 * chunk_size;

  enum class End { host, supervisor };
  /// A socket for a connection that the other end has opened, or none to refuse it. It must not
  /// block. The host is given the number of a listener, and the supervisor a port.
  using Dial = std::function<os::Fd(std::uint16_t target)>;

  Connections(End end, Outbox& outbox, Dial dial)
      : outbox_(outbox), dial_(std::move(dial)), own_parity_(end == End::host ? 0 : 1) {}

  void listen(os::Fd listener, std::uint16_t target);

  static bool carries(const Frame& frame) {
    return frame.type >= Type::connect && frame.type <= Type::disconnect;
  }
  /// Throws Malformed if the other end breaks the rules.
  void take(const Frame& frame);

  /// Appends what to poll. transfer() is given those entries, with no take() in between.
  void prepare(std::vector<pollfd>& entries) const;
  void transfer(std::span<const pollfd> entries);

 private:
  struct Connection {
    os::Fd socket;
    std::string unwritten;
    std::size_t credit = window;
    std::size_t owed = 0;  ///< Written to the socket, and not yet credited.
    bool sent_end = false;
    bool got_end = false;
    bool is_broken = false;  ///< The socket takes no more.
    bool is_abandoned = false;
  };
  using Entry = std::map<StreamId, Connection>::iterator;

  bool has_room() const { return outbox_.pending().size() < window; }
  void answer(StreamId stream, std::uint16_t target);
  void accept(const os::Fd& listener, std::uint16_t target);
  void read(Entry entry);
  void write(Entry entry, std::string_view more);
  void close_if_done(Entry entry);

  Outbox& outbox_;
  Dial dial_;
  StreamId own_parity_;
  StreamId opened_ = 0;
  std::size_t own_count_ = 0;
  std::vector<std::pair<os::Fd, std::uint16_t>> listeners_;
  std::map<StreamId, Connection> open_;
  std::vector<char> buffer_;
};

}  // namespace cordon::protocol
