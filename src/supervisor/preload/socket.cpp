// Preloaded in a pod without a network. There socket() waits for the supervisor, and the kernel
// lets a signal end that wait with EINTR, which no program expects of this call. This tries again.
//
// It is linked against no C library, so that it loads with any.
#include <sys/syscall.h>

#include <cerrno>

extern "C" long syscall(long number, ...);

extern "C" int socket(int family, int type, int protocol) {
  const int before = errno;
  long made = 0;
  do {
    errno = before;
    made = syscall(SYS_socket, family, type, protocol);
  } while (made < 0 && errno == EINTR);
  return static_cast<int>(made);
}

// GCC's AddressSanitizer would refuse to run behind another library.
extern "C" const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
