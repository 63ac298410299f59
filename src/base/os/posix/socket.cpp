#include "base/os/socket.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/os/system.hpp"
#include "base/text/strings.hpp"

namespace cordon::os {
namespace {

constexpr std::size_t most_descriptors = 12;

template <class Attach>
Fd attach_in(const std::string& folder, const std::string& name, Attach attach) {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | socket_closes_on_exec, 0));
  const auto attach_below = [&](const std::string& short_path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    child_path(short_path, name).copy(address.sun_path, sizeof address.sun_path - 1);
    return attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address);
  };
  if (socket && with_short_path(folder, attach_below) != 0) socket.reset();
  return socket;
}

/// `attach` is given a new socket and the address.
template <class Attach>
Fd attach_at(const std::string& address, std::uint16_t port, Attach attach,
             int type = SOCK_STREAM) {
  sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  const bool is_four = ::inet_pton(AF_INET, address.c_str(), &four.sin_addr) == 1;
  errno = EINVAL;
  if (!is_four && ::inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) != 1) return {};
  Fd socket(::socket(is_four ? AF_INET : AF_INET6, type | socket_closes_on_exec, 0));
  if (socket) set_nonblocking(socket.get());
  if (socket && !(is_four ? attach(socket.get(), reinterpret_cast<sockaddr*>(&four), sizeof four)
                          : attach(socket.get(), reinterpret_cast<sockaddr*>(&six), sizeof six)))
    socket.reset();
  return socket;
}

void switch_on(int socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket, level, option, &on, sizeof on);
}

struct Envelope {
  Envelope() {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = sizeof control;
  }
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, sizeof(cmsghdr) + most_descriptors * sizeof(int)> control{};
  msghdr header{};
};

}  // namespace

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | socket_closes_on_exec, 0, ends.data()) != 0)
    throw_errno("socketpair");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd listen_in(const std::string& folder, const std::string& name) {
  Fd socket = attach_in(folder, name, ::bind);
  if (socket && ::listen(socket.get(), SOMAXCONN) != 0) socket.reset();
  return socket;
}

Fd connect_in(const std::string& folder, const std::string& name) {
  return attach_in(folder, name, ::connect);
}

Fd listen_at(const std::string& address, std::uint16_t port) {
  return attach_at(address, port, [](int socket, const sockaddr* where, socklen_t size) {
    switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
    return ::bind(socket, where, size) == 0 && ::listen(socket, SOMAXCONN) == 0;
  });
}

Fd receive_datagrams_at(const std::string& address, std::uint16_t port) {
  const auto bind = [](int socket, const sockaddr* where, socklen_t size) {
    // With either of these, another server can still take the port at all other addresses.
    switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
    switch_on(socket, SOL_SOCKET, SO_REUSEPORT);
    return ::bind(socket, where, size) == 0;
  };
  return attach_at(address, port, bind, SOCK_DGRAM);
}

Fd begin_connecting(const std::string& address, std::uint16_t port) {
  return attach_at(address, port, [](int socket, const sockaddr* where, socklen_t size) {
    send_without_delay(socket);
    return ::connect(socket, where, size) == 0 || errno == EINPROGRESS;
  });
}

int connection_error(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

void send_without_delay(int socket) {
  switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
}

bool peer_is_same_user(int socket) {
  const auto peer = peer_of(socket);
  return peer && peer->user == ::geteuid();
}

pid_t peer_process(int socket) {
  return peer_of(socket).value_or(Peer()).process;
}

bool send_descriptors(int socket, const std::vector<int>& descriptors) {
  Envelope envelope;
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  const std::size_t size = descriptors.size() * sizeof(int);
  rights->cmsg_len = CMSG_LEN(size);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  if (size > 0) std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  envelope.header.msg_controllen = size > 0 ? CMSG_SPACE(size) : 0;
  if (size == 0) envelope.header.msg_control = nullptr;
  return ::sendmsg(socket, &envelope.header, MSG_NOSIGNAL) == 1;
}

bool receive_descriptors(int socket, std::vector<Fd>& descriptors) {
  Envelope envelope;
  if (::recvmsg(socket, &envelope.header, received_closes_on_exec) != 1) return false;
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return true;
  std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
  std::copy_n(reinterpret_cast<const int*>(CMSG_DATA(rights)), numbers.size(), numbers.begin());
  for (const int number : numbers) descriptors.emplace_back(number);
  return true;
}

std::optional<std::size_t> send_some(int socket, std::string_view bytes) {
  const ssize_t count = ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN && errno != EINTR) return std::nullopt;
  return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

}  // namespace cordon::os
