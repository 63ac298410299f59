#include "supervisor/filter.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <initializer_list>
#include <memory>
#include <vector>

#include "base/os/fd.hpp"
#include "base/os/proc.hpp"
#include "base/os/special_files.hpp"
#include "supervisor/guard.hpp"
#include "supervisor/overlays.hpp"

namespace cordon::supervisor {
namespace {

/// The kernel reads these arguments as 32 bits, so the upper half must not hide a match.
scmp_arg_cmp equals(unsigned argument, std::uint32_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, 0xFFFFFFFF, value};
}
scmp_arg_cmp has_bit(unsigned argument, std::uint32_t bit) {
  return {argument, SCMP_CMP_MASKED_EQ, bit, bit};
}
scmp_arg_cmp lacks_bit(unsigned argument, std::uint32_t bit) {
  return {argument, SCMP_CMP_MASKED_EQ, bit, 0};
}

class Filter {
 public:
  enum class Abi { native_only, with_32_bit };

  explicit Filter(Abi abi) : context_(::seccomp_init(SCMP_ACT_ALLOW), &::seccomp_release) {
    if (!context_) {
      error_ = ENOMEM;
      return;
    }
    note(::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    if (abi == Abi::native_only) return;
    const std::uint32_t native = ::seccomp_arch_native();
    if (native == SCMP_ARCH_X86_64) note(::seccomp_arch_add(context_.get(), SCMP_ARCH_X86));
    if (native == SCMP_ARCH_AARCH64) note(::seccomp_arch_add(context_.get(), SCMP_ARCH_ARM));
  }

  void deny(int call, std::initializer_list<scmp_arg_cmp> when = {}, int error = EPERM) {
    add(SCMP_ACT_ERRNO(error), call, when);
  }

  /// The call waits until whoever holds listener() has answered.
  void ask(int call, std::initializer_list<scmp_arg_cmp> when = {}) {
    add(SCMP_ACT_NOTIFY, call, when);
  }
  int listener() const { return listener_; }

  /// For calls whose arguments a filter cannot see. Programs fall back to the older call.
  void hide(int call) { deny(call, {}, ENOSYS); }

  int load() {
    if (error_ == 0) note(::seccomp_load(context_.get()));
    return error_;
  }

  /// A signal makes a call that waits for its answer fail with EINTR. The two newer flags here,
  /// which Debian 12's libseccomp cannot set, leave a signal only a few microseconds for that.
  int load_with_listener() {
    constexpr unsigned waits_unless_killed = 1U << 5U;
    constexpr unsigned long set_flags = _IOW('!', 4, std::uint64_t);
    constexpr unsigned long wakes_on_same_cpu = 1;
    const os::Fd file = os::memory_file("");
    if (error_ == 0) note(::seccomp_export_bpf(context_.get(), file.get()));
    if (error_ != 0) return error_;
    std::vector<sock_filter> code(::lseek(file.get(), 0, SEEK_END) / sizeof(sock_filter));
    if (::pread(file.get(), code.data(), code.size() * sizeof(sock_filter), 0) <= 0) return EIO;
    const sock_fprog program{static_cast<std::uint16_t>(code.size()), code.data()};
    for (const unsigned more : {waits_unless_killed, 0U}) {
      if (listener_ >= 0) break;
      calls_wait_ = more != 0;
      listener_ = ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            SECCOMP_FILTER_FLAG_NEW_LISTENER | more, &program);
    }
    if (listener_ < 0) return errno;
    ::ioctl(listener_, set_flags, wakes_on_same_cpu);
    return 0;
  }

  bool calls_wait() const { return calls_wait_; }

 private:
  void add(std::uint32_t action, int call, std::initializer_list<scmp_arg_cmp> when) {
    if (error_ != 0) return;
    note(::seccomp_rule_add_array(context_.get(), action, call, static_cast<unsigned>(when.size()),
                                  when.begin()));
  }

  void note(int status) {
    if (error_ == 0) error_ = -status;
  }

  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
  int error_ = 0;
  int listener_ = -1;
  bool calls_wait_ = false;
};

void shield_thread(Filter& filter, std::uint32_t id) {
  for (const int call : {SCMP_SYS(prlimit64), SCMP_SYS(sched_setaffinity), SCMP_SYS(sched_setattr),
                         SCMP_SYS(sched_setparam), SCMP_SYS(sched_setscheduler)}) {
    filter.deny(call, {equals(0, id)});
  }
  filter.deny(SCMP_SYS(setpriority), {equals(1, id)});
  filter.deny(SCMP_SYS(ioprio_set), {equals(1, id)});
}

void shield_supervisor(Filter& filter, pid_t guard) {
  shield_thread(filter, 1);
  if (guard != 0) shield_thread(filter, guard);
  // Linux drops such a signal to PID 1, and gVisor does not.
  if (os::is_gvisor()) {
    for (const int call :
         {SCMP_SYS(kill), SCMP_SYS(tkill), SCMP_SYS(rt_sigqueueinfo), SCMP_SYS(rt_tgsigqueueinfo)})
      filter.deny(call, {equals(0, 1)}, 0);
    filter.deny(SCMP_SYS(tgkill), {equals(0, 1), {2, SCMP_CMP_NE, SIGCHLD, 0}}, 0);
  }
  // These two can also aim at every process of a user.
  constexpr std::uint32_t ioprio_who_user = 3;
  filter.deny(SCMP_SYS(setpriority), {equals(0, PRIO_USER)});
  filter.deny(SCMP_SYS(ioprio_set), {equals(0, ioprio_who_user)});
}

void forbid_user_namespaces(Filter& filter) {
  filter.deny(SCMP_SYS(unshare), {has_bit(0, CLONE_NEWUSER)});
  filter.deny(SCMP_SYS(clone), {has_bit(0, CLONE_NEWUSER)});
  filter.hide(SCMP_SYS(clone3));
}

/// A set-id file left in the host's tree would lend its owner's rights to whoever runs it.
void forbid_setid_bits(Filter& filter, bool asks_guard) {
  const auto judge = [&](int call, scmp_arg_cmp when) {
    asks_guard ? filter.ask(call, {when}) : filter.deny(call, {when});
  };
  for (const std::uint32_t bit : {S_ISUID, S_ISGID}) {
    for (const int call : {SCMP_SYS(chmod), SCMP_SYS(fchmod)}) judge(call, has_bit(1, bit));
    for (const int call : {SCMP_SYS(fchmodat), fchmodat2_number}) judge(call, has_bit(2, bit));
    for (const int call : {SCMP_SYS(creat), SCMP_SYS(mknod)}) filter.deny(call, {has_bit(1, bit)});
    filter.deny(SCMP_SYS(mknodat), {has_bit(2, bit)});
    // Without one of these flags the mode argument is whatever its register happened to hold.
    for (const std::uint32_t creates : {O_CREAT, O_TMPFILE & ~O_DIRECTORY}) {
      filter.deny(SCMP_SYS(open), {has_bit(1, creates), has_bit(2, bit)});
      filter.deny(SCMP_SYS(openat), {has_bit(2, creates), has_bit(3, bit)});
    }
  }
  // The guard relies on every way of filling a file to clear the bits. Before 6.0 fallocate did
  // not.
  if (asks_guard && os::kernel_is_at_least(6, 0)) {
    filter.ask(SCMP_SYS(openat2));
  } else {
    filter.hide(SCMP_SYS(openat2));
  }
  filter.hide(SCMP_SYS(io_uring_setup));
}

/// A 32-bit program passes these arguments in memory, and io_uring in a queue.
void confine_sockets(Filter& filter) {
  const scmp_arg_cmp is_not_unix{0, SCMP_CMP_NE, AF_UNIX, 0};
  filter.ask(SCMP_SYS(socket), {is_not_unix});
  filter.deny(SCMP_SYS(socketpair), {is_not_unix}, EOPNOTSUPP);
  filter.hide(SCMP_SYS(io_uring_setup));
}

void hold_renames(Filter& filter) {
  for (const int call : {SCMP_SYS(rename), SCMP_SYS(renameat), SCMP_SYS(renameat2)})
    filter.ask(call);
  filter.hide(SCMP_SYS(io_uring_setup));
}

}  // namespace

std::string load_base_filter(const protocol::Setup& setup, bool can_spare_thread) {
  // A libseccomp older than fchmodat2 takes its number but cannot translate it for 32-bit
  // programs. Those then do not run, rather than run with a way round the rule.
  const bool translates = ::seccomp_syscall_resolve_name("fchmodat2") == fchmodat2_number;
  const bool takes_32_bit = (translates || !setup.forbid_setid) && !setup.confines_sockets;
  const bool helps_to_rename = needs_help_to_rename(setup);
  const bool needs_guard =
      setup.confines_sockets || ((setup.forbid_setid || helps_to_rename) && can_spare_thread);
  const pid_t guard = needs_guard ? start_guard() : 0;
  const auto load = [&](bool asks_guard) {
    Filter filter(takes_32_bit ? Filter::Abi::with_32_bit : Filter::Abi::native_only);
    shield_supervisor(filter, guard);
    forbid_user_namespaces(filter);
    if (setup.forbid_setid) forbid_setid_bits(filter, asks_guard);
    if (setup.confines_sockets && asks_guard) confine_sockets(filter);
    if (helps_to_rename && asks_guard) hold_renames(filter);
    const int error = asks_guard ? filter.load_with_listener() : filter.load();
    if (error == 0 && asks_guard) hand_to_guard(filter.listener(), filter.calls_wait());
    return error;
  };
  // A process can have one listener only, and a runtime may have taken that or offer none.
  const int error = guard != 0 && load(true) == 0 ? 0 : load(false);
  return error == 0 ? "" : os::error_text(error);
}

int load_no_spawn_filter() {
  Filter filter(Filter::Abi::with_32_bit);
  filter.deny(SCMP_SYS(fork));
  filter.deny(SCMP_SYS(vfork));
  filter.deny(SCMP_SYS(clone), {lacks_bit(0, CLONE_THREAD)});
  filter.hide(SCMP_SYS(clone3));
  return filter.load();
}

}  // namespace cordon::supervisor
