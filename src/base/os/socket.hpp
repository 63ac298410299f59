// Unix, TCP and UDP sockets.
#pragma once

#include <vector>

#include <cstdint>
#include "base/os/fd.hpp"

namespace cordon::os {

std::pair<Fd, Fd> socket_pair();

/// The path's length does not matter. Each is empty, with errno set, on failure.
Fd listen_in(const std::string& folder, const std::string& name);
Fd connect_in(const std::string& folder, const std::string& name);
Fd accept_from(int listener);
/// Takes a name that is in no folder, and is free again once every copy of the descriptor is
/// closed. Empty if it is taken.
Fd hold_name(const std::string& name);
bool is_name_held(const std::string& name);

/// For an address in numbers. Each is empty, with errno set, on failure.
Fd listen_at(const std::string& address, std::uint16_t port);
Fd receive_datagrams_at(const std::string& address, std::uint16_t port);
/// It does not wait: the socket is writable once connection_error() can tell.
Fd begin_connecting(const std::string& address, std::uint16_t port);
int connection_error(int socket);
void send_without_delay(int socket);

bool peer_is_same_user(int socket);
/// 0 if it is unknown.
pid_t peer_process(int socket);
/// For poll(): the other side has closed its writing half. Some systems also report what it sends.
extern const short peer_closed;

/// One byte that carries up to twelve descriptors. False if it did not go, or did not come.
bool send_descriptors(int socket, const std::vector<int>& descriptors);
bool receive_descriptors(int socket, std::vector<Fd>& descriptors);

/// Even on a socket in blocking mode. macOS cannot.
extern const bool can_send_without_waiting;
/// As write_some(), for a socket.
std::optional<std::size_t> send_some(int socket, std::string_view bytes);

}  // namespace cordon::os
