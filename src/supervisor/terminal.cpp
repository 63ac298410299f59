#include "supervisor/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstdlib>

namespace cordon::supervisor {

Terminal open_terminal(const protocol::Window& window) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  constexpr const char* what = "cannot make a terminal";
  Terminal made{.master = os::checked(::posix_openpt(flags), what)};
  std::array<char, 64> name{};
  if (::unlockpt(made.master.get()) != 0 ||
      ::ptsname_r(made.master.get(), name.data(), name.size()) != 0)
    os::throw_errno(what);
  made.slave = os::checked(::open(name.data(), flags), what);
  if (termios settings{}; ::tcgetattr(made.slave.get(), &settings) == 0) {
    settings.c_iflag |= IUTF8;
    ::tcsetattr(made.slave.get(), TCSANOW, &settings);
  }
  resize_terminal(made.master.get(), window);
  return made;
}

void resize_terminal(int master, const protocol::Window& window) {
  const winsize size{.ws_row = window.rows, .ws_col = window.columns};
  ::ioctl(master, TIOCSWINSZ, &size);
}

void type_end_of_input(int master, int slave) {
  pollfd unread{slave, POLLIN, 0};
  if (::poll(&unread, 1, 0) == 0) os::write_some(master, "\x04");
}

}  // namespace cordon::supervisor
