#include "supervisor/setid_guard.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/os/fd.hpp"
#include "base/text/strings.hpp"
#include "supervisor/filter.hpp"

namespace cordon::supervisor {
namespace {

/// One call of a command's, which waits for the answer.
class HeldCall {
 public:
  HeldCall(int listener, const seccomp_notif& call)
      : listener_(listener), call_(call), process_(cat("/proc/", call.pid)) {}

  void answer() const {
    seccomp_notif_resp reply{.id = call_.id};
    reply.error = -(is("openat2") ? judge_openat2() : change_mode());
    if (is("openat2") && reply.error == 0) reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &reply);
  }

 private:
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
  int judge_openat2() const {
    open_how how{};
    if (read_memory(call_.data.args[2], &how, sizeof how) != sizeof how) return ENOSYS;
    return (how.mode & (S_ISUID | S_ISGID)) != 0 ? EPERM : 0;
  }

  /// Done here and on a descriptor, since the path may name a file by the time the kernel looks.
  int change_mode() const {
    const auto& args = call_.data.args;
    const bool has_folder = !is("chmod");
    const int fd = has_folder ? static_cast<int>(args[0]) : AT_FDCWD;
    const auto flags = call_.data.nr == fchmodat2_number ? args[3] : 0;
    std::array<char, PATH_MAX + 1> text{};
    if (!is("fchmod") && read_memory(args[has_folder ? 1 : 0], text.data(), PATH_MAX) == 0)
      return EPERM;
    std::string path = text.data();
    if (path.empty() && !is("fchmod") && (flags & AT_EMPTY_PATH) == 0) return ENOENT;
    // glibc goes this way to avoid following a link.
    constexpr std::string_view self = "/proc/self";
    if (is_within(path, self)) path = process_ + path.substr(self.size());
    const bool follows = path.empty() || (flags & AT_SYMLINK_NOFOLLOW) == 0;
    if (!path.starts_with('/'))
      path = child_path(fd == AT_FDCWD ? process_ + "/cwd" : cat(process_, "/fd/", fd), path);

    const os::Fd folder(
        ::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW)));
    if (!folder) return errno == ENOTDIR ? EPERM : errno;
    // Otherwise its pid may be another process's by now.
    if (::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &call_.id) != 0) return EPERM;
    const auto mode = static_cast<mode_t>(args[is("chmod") || is("fchmod") ? 1 : 2]);
    return ::chmod(cat("/proc/self/fd/", folder.get()).c_str(), mode) == 0 ? 0 : errno;
  }

  int listener_;
  const seccomp_notif& call_;
  std::string process_;
};

}  // namespace

void judge_setid_call(int listener, const seccomp_notif& call) {
  HeldCall(listener, call).answer();
}

}  // namespace cordon::supervisor
