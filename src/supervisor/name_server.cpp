#include "supervisor/name_server.hpp"

#include <sys/socket.h>

#include <array>

#include "base/os/socket.hpp"

namespace cordon::supervisor {

NameServer::NameServer(const std::string& address, protocol::Connections& connections,
                       protocol::Outbox& outbox)
    : connections_(connections),
      outbox_(outbox),
      socket_(address.empty() ? os::Fd() : os::receive_datagrams_at(address, 53)) {}

pollfd NameServer::interest() const {
  return {outbox_.pending().size() < protocol::Connections::window ? socket_.get() : -1, POLLIN, 0};
}

void NameServer::transfer(const pollfd& polled) {
  if (polled.revents == 0) return;
  std::array<char, 512> question{};
  sockaddr_storage asker{};
  socklen_t size = sizeof asker;
  const ssize_t count = ::recvfrom(socket_.get(), question.data(), question.size(), 0,
                                   reinterpret_cast<sockaddr*>(&asker), &size);
  if (count <= 0) return;
  outbox_.add(protocol::Lookup{{reinterpret_cast<const char*>(&asker), size},
                               {question.data(), static_cast<std::size_t>(count)}});
}

void NameServer::take(const protocol::LookedUp& reply) {
  bool leads_there = reply.listeners.empty();
  for (const protocol::Listener& wanted : reply.listeners) leads_there |= listen(wanted);
  const std::string& answer = leads_there ? reply.answer : reply.failure;
  sockaddr_storage asker{};
  const std::size_t size = reply.asker.copy(reinterpret_cast<char*>(&asker), sizeof asker);
  ::sendto(socket_.get(), answer.data(), answer.size(), 0, reinterpret_cast<sockaddr*>(&asker),
           size);
}

bool NameServer::listen(const protocol::Listener& wanted) {
  if (std::erase(taken_, wanted) == 0) {
    os::Fd listener = os::listen_at(wanted.address, wanted.port);
    if (!listener) return false;
    connections_.listen(std::move(listener), wanted);
  }
  taken_.push_back(wanted);
  constexpr std::size_t most_listeners = 1024;
  if (taken_.size() > most_listeners) {
    connections_.stop_listening(taken_.front());
    taken_.pop_front();
  }
  return true;
}

void NameServer::release() {
  for (const protocol::Listener& listener : taken_) connections_.stop_listening(listener);
  taken_.clear();
}

}  // namespace cordon::supervisor
