// A program at a terminal whose other end the test holds.
#pragma once

#include <pty.h>
#include <unistd.h>

#include "support/fixture.hpp"

namespace cordon::test {

class Terminal {
 public:
  Terminal(const Argv& argv, const Setting& setting) {
    int keyboard = -1;
    int device = -1;
    const winsize size{24, 200, 0, 0};
    if (::openpty(&keyboard, &device, nullptr, nullptr, &size) != 0) os::throw_errno("openpty");
    keyboard_ = os::Fd(keyboard);
    device_ = os::Fd(device);
    name = fs::read_symlink(cat("/proc/self/fd/", device));
    first_settings = settings();
    // The shell leads a session, so the first terminal that it opens becomes its own.
    program.emplace(Argv{"sh", "-c", R"(exec "$@" <> "$0" >&0 2>&0)", name} + argv, setting);
  }

  void type(std::string_view keys) const { os::write_all(keyboard_.get(), keys, "typing"); }
  void resize(unsigned short rows, unsigned short columns) const {
    const winsize size{rows, columns, 0, 0};
    ::ioctl(keyboard_.get(), TIOCSWINSZ, &size);
  }
  void hang_up() { keyboard_.reset(); }
  std::string settings() const { return sh("stty -g -F " + name); }

  /// Takes the output up to the end of `text`.
  std::string await(const std::string& text) {
    const auto deadline = os::Clock::now() + hang_limit;
    while (!contains(unread_, text)) {
      if (!os::wait_readable(keyboard_.get(), deadline))
        throw std::runtime_error(cat("no ", quote(text), " in: ", printable(unread_)));
      std::array<char, 4096> buffer{};
      unread_.append(buffer.data(), os::read_some(keyboard_.get(), buffer).value_or(0));
    }
    std::string taken = unread_.substr(0, unread_.find(text) + text.size());
    unread_.erase(0, taken.size());
    return taken;
  }

  std::string name;
  std::string first_settings;
  std::optional<Running> program;

 private:
  os::Fd keyboard_;
  os::Fd device_;
  std::string unread_;
};

}  // namespace cordon::test
