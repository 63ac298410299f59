#include "cli/lingering.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "cli/signals.hpp"

namespace cordon::cli {
namespace {

volatile std::sig_atomic_t lingering_child = 0;

[[noreturn]] void stand_in_for(pid_t child, int socket) {
  lingering_child = child;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    std::signal(signal, [](int number) { ::kill(lingering_child, number); });
  os::wait_readable(socket, os::never);
  if (char status = 0; os::read_some(socket, {&status, 1}) == 1U)
    ::_exit(static_cast<unsigned char>(status));
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  ::_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace

Lingering::Lingering() : inherited_(os::open_descriptors()) {
  std::erase_if(inherited_, [](int fd) { return ::fcntl(fd, F_GETFD) != 0; });
  auto [parents, own] = os::socket_pair();
  const pid_t child = ::fork();
  if (child < 0) os::throw_errno("cannot fork");
  if (child > 0) {
    own.reset();
    stand_in_for(child, parents.get());
  }
  parent_ = std::move(own);
  stop_ = std::make_unique<host::EitherStop>(stop_on_signals(), std::stop_token());
  on_parents_death_.emplace(parent_.get(), os::peer_closed, *stop_);
}

void Lingering::release(int status) {
  on_parents_death_.reset();
  ::setsid();
  const os::Fd null = os::checked(::open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null");
  for (const int fd : inherited_) ::dup2(null.get(), fd);

  const char byte = static_cast<char>(status);
  os::write_some(parent_.get(), {&byte, 1});
}

}  // namespace cordon::cli
