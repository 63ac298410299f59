#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/host/environment.hpp"
#include "base/host/outlet.hpp"
#include "base/text/strings.hpp"
#include "cli/signals.hpp"

namespace cordon::cli {
namespace {

/// The main screen with its whole height, plain text, line wrap, a cursor and ordinary keys; no
/// reports of the mouse, the focus or a paste.
constexpr std::string_view usual_modes =
    "\033[?1047l\0337\033[r\0338\033[0m\033(B\033[?7h\033[?25h\033[?1l\033>"
    "\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?1004l\033[?2004l";

termios callers_settings;
std::atomic<bool> is_raw = false;
std::atomic<int> resize_pipe = -1;

void report_size(int) {
  const int saved = errno;
  const protocol::Window window = HostTerminal::window();
  [[maybe_unused]] const auto may_be_full = ::write(resize_pipe, &window, sizeof window);
  errno = saved;
}

void restore(bool resets_modes) {
  if (resets_modes && ::isatty(STDOUT_FILENO) != 0) {
    host::Outlet(STDOUT_FILENO).write(usual_modes, -1, os::Clock::now() + std::chrono::seconds(1));
  }
  if (!is_raw.exchange(false)) return;
  // What the terminal answered to the command must not be typed into the caller's shell.
  ::tcflush(STDIN_FILENO, TCIFLUSH);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &callers_settings);
}

void make_raw() {
  if (::tcgetattr(STDIN_FILENO, &callers_settings) != 0) return;
  termios raw = callers_settings;
  ::cfmakeraw(&raw);
  is_raw = true;
  ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

}  // namespace

HostTerminal::HostTerminal() {
  os::set_nonblocking(resizes_.write.get());
  resize_pipe = resizes_.write.get();
  struct sigaction action {};
  action.sa_handler = report_size;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGWINCH, &action, nullptr);
  before_forced_exit([] { restore(is_raw); });
}

HostTerminal::~HostTerminal() {
  std::signal(SIGWINCH, SIG_DFL);
  restore(is_raw);
}

protocol::Window HostTerminal::window() {
  for (const int fd : {STDOUT_FILENO, STDIN_FILENO, STDERR_FILENO}) {
    if (winsize size{}; ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
      return {size.ws_row, size.ws_col};
  }
  return {};
}

Io HostTerminal::attached(Io io) {
  io.input = Descriptor{STDIN_FILENO};
  io.err.reset();
  io.on_started = make_raw;
  return io;
}

void HostTerminal::restore_after(const Result& result) {
  const bool is_unknown = std::holds_alternative<Lost>(result.ending) || result.out.dropped > 0;
  restore(is_unknown || contains(result.out.text(), "\033"));
}

Environment HostTerminal::variables() {
  Environment env{{"TERM", "xterm-256color"}};
  for (const char* name : {"TERM", "COLORTERM", "NO_COLOR"}) {
    if (const auto value = host::variable(name)) env[name] = *value;
  }
  return env;
}

}  // namespace cordon::cli
