// The entrypoint of a pod's containers. The supervisor is too large for a ConfigMap, so this reads
// it from stdin, after four bytes of size, and executes it. Without a C library it takes 1 KiB.
// As `loader mkdir FOLDER...` it makes those instead.
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

#include <cstdint>
#include <ctime>

namespace {

#if defined(__x86_64__)
asm(".pushsection .text\n.global _start\n_start: mov %rsp, %rdi\ncall load\n.popsection");

long call(long number, long a, long b = 0, long c = 0, long d = 0, long e = 0) {
  register long fourth asm("r10") = d;
  register long fifth asm("r8") = e;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth)
               : "rcx", "r11", "memory");
  return number;
}
#elif defined(__aarch64__)
asm(".pushsection .text\n.global _start\n_start: mov x0, sp\nbl load\n.popsection");

long call(long number, long a, long b = 0, long c = 0, long d = 0, long e = 0) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
  return x0;
}
#endif

long address(const void* pointer) {
  return reinterpret_cast<long>(pointer);
}

/// Exits unless the result is positive: with 0 at an end, and otherwise with the errno, which the
/// pod's status shows.
long checked(long result) {
  if (result <= 0) call(SYS_exit_group, -result);
  return result;
}

char buffer[65536];

}  // namespace

/// `stack` holds argc, argv and the environment.
extern "C" void load(const long* stack) {
  if (stack[0] > 2) {
    for (long i = 2; i < stack[0]; ++i) {
      if (const long error = call(SYS_mkdirat, AT_FDCWD, stack[1 + i], 0755)) checked(error);
    }
    checked(0);
  }
  // If Cordon was killed before it attached, stdin never closes.
  pollfd input{0, POLLIN, 0};
  timespec patience{30, 0};
  checked(call(SYS_ppoll, address(&input), 1, address(&patience)));
  std::uint32_t size = 0;
  for (long got = 0; got < 4;) got += checked(call(SYS_read, 0, address(&size) + got, 4 - got));

  const long path = address("/tmp/supervisor");
  const long file = checked(call(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0700));
  while (size > 0) {
    const long count =
        checked(call(SYS_read, 0, address(buffer), size < sizeof buffer ? size : sizeof buffer));
    for (long done = 0; done < count;)
      done += checked(call(SYS_write, file, address(buffer) + done, count - done));
    size -= count;
  }
  call(SYS_close, file);
  const long program = checked(call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
  call(SYS_unlinkat, AT_FDCWD, path, 0);
  checked(call(SYS_execveat, program, address(""), address(stack + 1),
               address(stack + stack[0] + 2), AT_EMPTY_PATH));
}
