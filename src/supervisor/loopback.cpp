#include "supervisor/loopback.hpp"

#include "base/os/socket.hpp"
#include "base/text/strings.hpp"

namespace cordon::supervisor {
namespace {

/// On loopback a refusal comes within the call, so the other family can be tried at once.
os::Fd dial_loopback(std::uint16_t port) {
  for (const char* address : {"127.0.0.1", "::1"}) {
    os::Fd socket = os::begin_connecting(address, port);
    if (socket && os::connection_error(socket.get()) == 0) return socket;
  }
  return {};
}

}  // namespace

protocol::Connections open_loopback(const protocol::Setup& setup, protocol::Outbox& outbox) {
  protocol::Connections connections(protocol::Connections::End::supervisor, outbox, dial_loopback);
  std::uint16_t number = 0;
  for (const protocol::Listener& wanted : setup.listeners) {
    os::Fd listener = os::listen_at(wanted.address, wanted.port);
    if (!listener) os::throw_errno(cat("cannot listen at ", wanted.address, " port ", wanted.port));
    connections.listen(std::move(listener), number++);
  }
  return connections;
}

}  // namespace cordon::supervisor
