#include "supervisor/guard.hpp"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/openat2.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <string_view>

#include "base/os/fd.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "supervisor/filter.hpp"
#include "supervisor/overlays.hpp"

namespace cordon::supervisor {
namespace {

std::atomic<pid_t> guard_thread = 0;
std::atomic<int> guard_listener = -1;
bool held_calls_wait = false;

void judge_call(int listener, const seccomp_notif& call) {
  const bool is_socket =
      call.data.arch == ::seccomp_arch_native() && call.data.nr == SCMP_SYS(socket);
  (is_socket ? judge_socket_call : judge_file_call)(listener, call);
}

void* answer_calls(void* /*unused*/) {
  guard_thread = ::gettid();
  guard_thread.notify_all();
  guard_listener.wait(-1);
  for (;;) {
    seccomp_notif call{};
    if (::ioctl(guard_listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
      judge_call(guard_listener, call);
    } else if (errno != ENOENT && errno != EINTR) {
      ::close(guard_listener);  // The calls then fail, rather than wait.
      return nullptr;
    }
  }
}

/// One call of a command's, which waits for the answer.
class HeldCall {
 public:
  HeldCall(int listener, const seccomp_notif& call)
      : listener_(listener), call_(call), process_(cat("/proc/", call.pid)) {}

  void answer() const {
    seccomp_notif_resp reply{.id = call_.id};
    const Answer error = is("rename") || is("renameat") || is("renameat2") ? rename()
                         : is("openat2")                                   ? judge_openat2()
                                                                           : change_mode();
    reply.error = -error.value_or(0);
    if (!error) reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &reply);
  }

 private:
  /// An errno value or 0. Empty to leave the call to the kernel.
  using Answer = std::optional<int>;

  bool is(const char* name) const {
    return call_.data.nr == ::seccomp_syscall_resolve_name_arch(call_.data.arch, name);
  }

  std::size_t read_memory(std::uint64_t address, void* into, std::size_t size) const {
    const os::Fd memory(::open((process_ + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
    const ssize_t count = ::pread(memory.get(), into, size, static_cast<off_t>(address));
    return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }

  // Another thread can change the struct before the kernel reads it. That gains an empty file: the
  // kernel clears the bits at the first write, and chmod cannot bring them back.
  Answer judge_openat2() const {
    open_how how{};
    if (read_memory(call_.data.args[2], &how, sizeof how) != sizeof how) return ENOSYS;
    return (how.mode & (S_ISUID | S_ISGID)) != 0 ? Answer(EPERM) : std::nullopt;
  }

  std::optional<std::string> read_path(std::uint64_t address) const {
    std::array<char, PATH_MAX + 1> text{};
    if (read_memory(address, text.data(), PATH_MAX) == 0) return std::nullopt;
    return text.data();
  }

  /// A path of the caller's, as one that leads this thread to the same place.
  std::string own_path(int folder, const std::string& path) const {
    // glibc goes this way to avoid following a link.
    constexpr std::string_view self = "/proc/self";
    if (is_within(path, self)) return process_ + path.substr(self.size());
    if (path.starts_with('/')) return path;
    return child_path(folder == AT_FDCWD ? process_ + "/cwd" : cat(process_, "/fd/", folder), path);
  }

  /// Otherwise its pid may be another process's by now.
  bool still_waits() const {
    return ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &call_.id) == 0;
  }

  /// This thread has no right that the caller lacks, so a changed argument gains nothing.
  Answer rename() const {
    const auto& args = call_.data.args;
    const bool has_folders = !is("rename");
    const auto place = [&](std::size_t which) {
      const auto path = read_path(args[has_folders ? 2 * which + 1 : which]).value_or("");
      const int folder = has_folders ? static_cast<int>(args[2 * which]) : AT_FDCWD;
      return path.empty() ? path : own_path(folder, path);
    };
    const auto is_folder = [](const std::string& path) {
      struct stat status {};
      return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
    };
    const auto flags = static_cast<unsigned>(is("renameat2") ? args[4] : 0);
    const std::string from = place(0);
    if (!is_folder(from) && (flags & RENAME_EXCHANGE) == 0) return std::nullopt;
    const std::string to = place(1);
    if (from.empty() || to.empty() || !still_waits()) return std::nullopt;
    return rename_in_overlay(from, to, flags);
  }

  /// Done here and on a descriptor, since the path may name a file by the time the kernel looks.
  int change_mode() const {
    const auto& args = call_.data.args;
    const bool has_folder = !is("chmod");
    const int fd = has_folder ? static_cast<int>(args[0]) : AT_FDCWD;
    const auto flags = call_.data.nr == fchmodat2_number ? args[3] : 0;
    const auto given = is("fchmod") ? "" : read_path(args[has_folder ? 1 : 0]);
    if (!given) return EPERM;
    if (given->empty() && !is("fchmod") && (flags & AT_EMPTY_PATH) == 0) return ENOENT;
    const bool follows = given->empty() || (flags & AT_SYMLINK_NOFOLLOW) == 0;
    const std::string path = own_path(fd, *given);

    const os::Fd folder(
        ::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW)));
    if (!folder) return errno == ENOTDIR ? EPERM : errno;
    if (!still_waits()) return EPERM;
    const auto mode = static_cast<mode_t>(args[is("chmod") || is("fchmod") ? 1 : 2]);
    return ::chmod(cat("/proc/self/fd/", folder.get()).c_str(), mode) == 0 ? 0 : errno;
  }

  int listener_;
  const seccomp_notif& call_;
  std::string process_;
};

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

pid_t start_guard() {
  // The thread inherits the mask. It must take no signal, or SIGCHLD would be lost to it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = ::pthread_create(&thread, nullptr, answer_calls, nullptr) == 0;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (started) guard_thread.wait(0);
  return guard_thread;
}

void hand_to_guard(int listener, bool calls_wait) {
  held_calls_wait = calls_wait;
  guard_listener = listener;
  guard_listener.notify_all();
}

bool guard_can_help_commands() {
  const std::string scope = os::read_pseudo_file("/proc/sys/kernel/yama/ptrace_scope");
  return held_calls_wait && to_number<int>(trim(scope)).value_or(0) < 2;
}

void judge_file_call(int listener, const seccomp_notif& call) {
  HeldCall(listener, call).answer();
}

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
