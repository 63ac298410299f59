#include "protocol/connections.hpp"

#include <sys/socket.h>

#include <utility>

#include "base/os/socket.hpp"

namespace cordon::protocol {

void Connections::listen(os::Fd listener, const Listener& target) {
  os::set_nonblocking(listener.get());
  listeners_.emplace_back(std::move(listener), target);
}

void Connections::stop_listening(const Listener& target) {
  std::erase_if(listeners_, [&](const auto& listener) { return listener.second == target; });
}

void Connections::open(os::Fd socket, const Listener& target) {
  if (make_place()) begin(std::move(socket), target).awaits_greeting = true;
}

void Connections::take(const Frame& frame) {
  if (frame.type == Type::connect) return answer(frame.stream, decode<Listener>(frame.payload));
  const auto entry = open_.find(frame.stream);
  if (entry == open_.end()) return;  // It was closed while the frame was on its way.
  Connection& connection = entry->second;
  connection.last_use = os::Clock::now();
  if (frame.type == Type::connected) {
    if (std::exchange(connection.awaits_greeting, false))
      os::send_some(connection.socket.get(), "+");
  } else if (frame.type == Type::data_credit) {
    connection.credit += decode<std::uint32_t>(frame.payload);
    if (connection.credit > window) throw Malformed("too much credit came");
  } else if (frame.type == Type::data) {
    if (connection.got_end || connection.unwritten.size() + frame.payload.size() > window)
      throw Malformed("too many bytes came");
    write(entry, frame.payload);
  } else {
    connection.got_end = true;
    connection.is_abandoned = connection.is_abandoned || frame.type == Type::disconnect;
    write(entry, {});
  }
  close_if_done(entry);
}

void Connections::answer(StreamId stream, const Listener& target) {
  if (stream % 2 == own_parity_ || open_.contains(stream))
    throw Malformed("a frame came out of turn");
  // Some that the other end is done with may still have bytes to deliver here.
  os::Fd socket = open_.size() - own_count_ < 2 * places_.most ? dial_(target) : os::Fd();
  if (!socket) return outbox_.add(stream, Type::disconnect);
  os::set_nonblocking(socket.get());
  open_[stream].socket = std::move(socket);
  outbox_.add(stream, Type::connected);
}

void Connections::accept(const os::Fd& listener, const Listener& target) {
  os::Fd socket = make_place() ? os::accept_from(listener.get()) : os::Fd();
  if (!socket) return;
  os::send_without_delay(socket.get());
  begin(std::move(socket), target);
}

Connections::Connection& Connections::begin(os::Fd socket, const Listener& target) {
  os::set_nonblocking(socket.get());
  const StreamId stream = 2 * ++opened_ + own_parity_;
  ++own_count_;
  outbox_.add(stream, Type::connect, encode(target));
  return open_[stream] = {.socket = std::move(socket)};
}

StreamId Connections::most_silent() const {
  StreamId found = 0;
  auto since = os::never;
  for (const auto& [stream, connection] : open_) {
    if (stream % 2 != own_parity_ || connection.last_use >= since) continue;
    found = stream;
    since = connection.last_use;
  }
  return found;
}

os::Clock::time_point Connections::next_place() const {
  if (own_count_ < places_.most) return {};
  return open_.at(most_silent()).last_use + places_.patience;
}

bool Connections::make_place() {
  if (own_count_ < places_.most) return true;
  if (next_place() > os::Clock::now()) return false;
  const StreamId stream = most_silent();
  outbox_.add(stream, Type::disconnect);
  open_.erase(stream);
  --own_count_;
  return true;
}

os::Clock::time_point Connections::prepare(std::vector<pollfd>& entries) const {
  for (const auto& [stream, connection] : open_) {
    const bool reads =
        !connection.sent_end && !connection.is_abandoned && connection.credit > 0 && has_room();
    const int events = (reads ? POLLIN : 0) | (connection.unwritten.empty() ? 0 : POLLOUT);
    entries.push_back({events == 0 ? -1 : connection.socket.get(), static_cast<short>(events), 0});
  }
  const auto place = next_place();
  const bool has_place = place <= os::Clock::now();
  for (const auto& listener : listeners_)
    entries.push_back({has_place ? listener.first.get() : -1, POLLIN, 0});
  return has_place ? os::never : place;
}

void Connections::transfer(std::span<const pollfd> entries) {
  auto polled = entries.begin();
  for (auto next = open_.begin(); next != open_.end(); ++polled) {
    const auto entry = next++;
    if (polled->revents == 0) continue;
    if ((polled->events & POLLOUT) != 0) write(entry, {});
    if ((polled->events & POLLIN) != 0) read(entry);
    close_if_done(entry);
  }
  for (const auto& [listener, target] : listeners_) {
    if ((polled++)->revents != 0) accept(listener, target);
  }
}

void Connections::read(Entry entry) {
  Connection& connection = entry->second;
  buffer_.resize(chunk_size);
  const auto count = os::read_some(connection.socket.get(),
                                   {buffer_.data(), std::min(chunk_size, connection.credit)});
  if (!count) return;
  connection.credit -= *count;
  connection.last_use = os::Clock::now();
  connection.sent_end = *count == 0;
  outbox_.add(entry->first, *count == 0 ? Type::data_end : Type::data, {buffer_.data(), *count});
}

void Connections::write(Entry entry, std::string_view more) {
  Connection& connection = entry->second;
  if (connection.is_broken) return;
  const bool is_direct = connection.unwritten.empty();
  if (!is_direct) connection.unwritten += more;
  const std::string_view bytes = is_direct ? more : connection.unwritten;
  const auto count = bytes.empty() ? 0 : os::send_some(connection.socket.get(), bytes);
  connection.is_broken = !count;
  connection.unwritten = std::string(bytes.substr(count.value_or(bytes.size())));
  connection.owed += count.value_or(0);
  if (connection.owed >= window / 4) {
    outbox_.add(entry->first, Type::data_credit,
                encode(static_cast<std::uint32_t>(std::exchange(connection.owed, 0))));
  }
  if (connection.got_end && connection.unwritten.empty())
    ::shutdown(connection.socket.get(), SHUT_WR);
}

// A socket that takes no more may still have an answer to give, so it is read to its end.
void Connections::close_if_done(Entry entry) {
  const Connection& connection = entry->second;
  const bool has_written_all =
      connection.is_broken || (connection.got_end && connection.unwritten.empty());
  if (!has_written_all || !(connection.sent_end || connection.is_abandoned)) return;
  if (connection.is_broken && !connection.is_abandoned) outbox_.add(entry->first, Type::disconnect);
  if (entry->first % 2 == own_parity_) --own_count_;
  open_.erase(entry);
}

}  // namespace cordon::protocol
