// Sockets that continue at the other end of the channel. Both ends have one of these in their loop.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "base/os/fd.hpp"
#include "protocol/messages.hpp"

namespace cordon::protocol {

class Connections {
 public:
  /// A client need never close a connection. So when all places are taken and another connection
  /// waits in a listener's backlog, the one that has been silent longest makes room.
  struct Places {
    std::size_t most;                    ///< Open at a time, from each end.
    std::chrono::milliseconds patience;  ///< How long it must have been silent.
  };
  static constexpr Places usual_places{1024, std::chrono::seconds(10)};
  static constexpr std::size_t window = 2 * chunk_size;

  enum class End { host, supervisor };
  /// A socket for a connection that the other end has opened, or none to refuse it. It must not
  /// block.
  using Dial = std::function<os::Fd(const Listener& target)>;

  Connections(End end, Outbox& outbox, Dial dial, Places places = usual_places)
      : outbox_(outbox),
        dial_(std::move(dial)),
        places_(places),
        own_parity_(end == End::host ? 0 : 1) {}

  void listen(os::Fd listener, const Listener& target);
  void stop_listening(const Listener& target);
  /// Leads a socket to `target`. It is sent one byte first if the other end got through, and is
  /// closed if not.
  void open(os::Fd socket, const Listener& target);

  static bool carries(const Frame& frame) {
    return frame.type >= Type::connect && frame.type <= Type::connected;
  }
  /// Throws Malformed if the other end breaks the rules.
  void take(const Frame& frame);

  /// Appends what to poll, and returns until when. transfer() is given those entries, with no other
  /// call in between.
  os::Clock::time_point prepare(std::vector<pollfd>& entries) const;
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
    bool awaits_greeting = false;
    os::Clock::time_point last_use = os::Clock::now();
  };
  using Entry = std::map<StreamId, Connection>::iterator;

  bool has_room() const { return outbox_.pending().size() < window; }
  void answer(StreamId stream, const Listener& target);
  void accept(const os::Fd& listener, const Listener& target);
  Connection& begin(os::Fd socket, const Listener& target);
  /// Of this end's own. There must be one.
  StreamId most_silent() const;
  /// From when another connection can have a place.
  os::Clock::time_point next_place() const;
  /// False if it is too early for that.
  bool make_place();
  void read(Entry entry);
  void write(Entry entry, std::string_view more);
  void close_if_done(Entry entry);

  Outbox& outbox_;
  Dial dial_;
  Places places_;
  StreamId own_parity_;
  StreamId opened_ = 0;
  std::size_t own_count_ = 0;
  std::vector<std::pair<os::Fd, Listener>> listeners_;
  std::map<StreamId, Connection> open_;
  std::vector<char> buffer_;
};

}  // namespace cordon::protocol
