#include "cli/live_lines.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <system_error>

#include "base/host/environment.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::cli {
namespace {

/// A line that wraps or scrolls away could not be replaced. Counting bytes errs on the short side.
std::vector<std::string> fit_to_terminal(std::vector<std::string> lines) {
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const std::size_t rows = size.ws_row > 2 ? size.ws_row - 1 : 23;
  if (const std::size_t count = lines.size(); count > rows) {
    lines.resize(rows - 1);
    lines.push_back(cat("and ", count - lines.size(), " more"));
  }
  for (std::string& line : lines) {
    line =
        printable(replace_all(line, "\t", " ")).substr(0, size.ws_col > 1 ? size.ws_col - 1 : 79);
    line.resize(line.size() - unfinished_suffix(line));
  }
  return lines;
}

}  // namespace

LiveLines::LiveLines(int fd, std::function<std::vector<std::string>()> current) : fd_(fd) {
  if (::isatty(STDERR_FILENO) == 0 || ::isatty(fd_) == 0 || host::variable("TERM") == "dumb")
    return;
  thread_ = std::jthread([this, current = std::move(current)](const std::stop_token& stop) {
    using namespace std::chrono_literals;
    std::unique_lock lock(mutex_);
    while (!tick_.wait_for(lock, stop, 250ms, [&] { return stop.stop_requested(); })) {
      if (const auto lines = current(); !lines.empty()) log::progress_lines(fit_to_terminal(lines));
    }
  });
}

LiveLines::~LiveLines() {
  thread_ = {};
  log::progress_lines({});
}

void LiveLines::above(const std::function<void(int)>& write) {
  const std::lock_guard lock(mutex_);
  log::progress_lines({});
  try {
    write(fd_);
  } catch (const std::system_error& failure) {
    log::debug(failure.what());
  }
}

}  // namespace cordon::cli
