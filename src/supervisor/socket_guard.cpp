#include "supervisor/socket_guard.hpp"

#include <fcntl.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string_view>

#include "base/os/fd.hpp"

namespace cordon::supervisor {
namespace {

constexpr std::string_view loopback = "lo";

/// Gives the caller its socket, which also answers the call. Returns an errno value, or 0.
int lend_socket(int listener, const seccomp_notif& call, int type) {
  const os::Fd made(::socket(AF_INET, type | SOCK_CLOEXEC, 0));
  if (!made ||
      ::setsockopt(made.get(), SOL_SOCKET, SO_BINDTODEVICE, loopback.data(), loopback.size()) != 0)
    return errno;
  // Nothing answers for an address outside, and the kernel would try for two minutes.
  const int retries = 3;
  ::setsockopt(made.get(), IPPROTO_TCP, TCP_SYNCNT, &retries, sizeof retries);
  const seccomp_notif_addfd gift{.id = call.id,
                                 .flags = SECCOMP_ADDFD_FLAG_SEND,
                                 .srcfd = static_cast<std::uint32_t>(made.get()),
                                 .newfd_flags = (type & SOCK_CLOEXEC) != 0 ? O_CLOEXEC : 0U};
  return ::ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) >= 0 ? 0 : errno;
}

}  // namespace

// A UDP socket can name another device for each packet, and an IPv6 socket takes the device of a
// link-local address that it is bound to. So there are none of those.
void judge_socket_call(int listener, const seccomp_notif& call) {
  const auto family = static_cast<int>(call.data.args[0]);
  const auto type = static_cast<int>(call.data.args[1]);
  const auto protocol = static_cast<int>(call.data.args[2]);
  seccomp_notif_resp reply{.id = call.id};
  if (family == AF_UNIX || (family == AF_NETLINK && protocol == NETLINK_ROUTE)) {
    reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;  // No other thread can change a register.
  } else if (family != AF_INET) {
    reply.error = -EAFNOSUPPORT;
  } else if ((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM ||
             (protocol != 0 && protocol != IPPROTO_TCP)) {
    reply.error = -EPROTONOSUPPORT;
  } else if ((reply.error = -lend_socket(listener, call, type)) == 0) {
    return;
  }
  ::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

bool sockets_are_confined() {
  const os::Fd tcp(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ::setsockopt(tcp.get(), SOL_SOCKET, SO_BINDTODEVICE, "", 0);  // This must not unbind it.
  std::array<char, IFNAMSIZ> device{};
  socklen_t size = device.size();
  const auto can_make = [](int family, int type) {
    return static_cast<bool>(os::Fd(::socket(family, type | SOCK_CLOEXEC, 0)));
  };
  return ::getsockopt(tcp.get(), SOL_SOCKET, SO_BINDTODEVICE, device.data(), &size) == 0 &&
         device.data() == loopback && !can_make(AF_INET, SOCK_DGRAM) &&
         !can_make(AF_INET6, SOCK_STREAM) && !can_make(AF_VSOCK, SOCK_STREAM) &&
         ::syscall(SYS_io_uring_setup, 0, nullptr) < 0 && (errno == ENOSYS || errno == EPERM);
}

}  // namespace cordon::supervisor
