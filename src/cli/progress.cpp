#include "cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>

#include "cli/style.hpp"
#include "host/capture.hpp"
#include "host/environment.hpp"
#include "host/log.hpp"
#include "text/colour.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "text/utf8.hpp"

namespace cordon::cli {
namespace {

/// A line that wraps could not be replaced. Counting bytes errs on the short side.
std::string fit_to_terminal(const std::string& line) {
  winsize size{};
  const std::size_t columns =
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 20 ? size.ws_col : 80;
  std::string cut = printable(replace_all(line, "\t", " ")).substr(0, columns - 10);
  cut.resize(cut.size() - unfinished_suffix(cut));
  return cut;
}

}  // namespace

void Progress::attach(VerifyOptions& options, bool show_output) {
  options.on_setup = [this](std::size_t number, std::size_t total, const std::string& command) {
    begin(cat("setup ", number, "/", total), command);
  };
  options.on_command = [this](std::size_t number, std::size_t total, const std::string& command) {
    begin(cat(number, "/", total), command);
  };
  options.on_output = [=, this](Stream stream, std::string_view bytes) {
    take(stream, bytes, show_output);
  };
  options.on_result = [this](const CommandResult& done) { end(done.result); };
  if (::isatty(STDERR_FILENO) != 0 && ::isatty(fd_) != 0 && host::variable("TERM") != "dumb")
    live_ = std::jthread([this](const std::stop_token& stop) { keep_live_line(stop); });
}

void Progress::begin(const std::string& label, const std::string& command) {
  const std::lock_guard lock(mutex_);
  show(cat("[", label, "] ", paragraph(trim(command))));
  began_ = os::Clock::now();
  recent_.clear();
}

void Progress::take(Stream stream, std::string_view bytes, bool show_output) {
  const std::lock_guard lock(mutex_);
  if (!show_output) return host::keep_tail(recent_, bytes);
  std::string& line = partial_.at(static_cast<std::size_t>(stream));
  line += bytes;
  const std::size_t whole = line.size() > 65536 ? line.size() : line.rfind('\n') + 1;
  show(quoted_lines(line.substr(0, whole)));
  line.erase(0, whole);
}

void Progress::end(const Result& result) {
  const std::lock_guard lock(mutex_);
  began_.reset();
  for (std::string& line : partial_) show(quoted_lines(std::exchange(line, {})));
  show(cat("      ",
           result.succeeded() ? coloured(Colour::green, "passed")
                              : coloured(Colour::red, printable(describe(result.ending))),
           " (", format_duration(result.duration), ")\n"));
}

/// A stdout that fails must not change the verdict. The summary will report it.
void Progress::show(const std::string& text) const {
  log::progress("");
  try {
    os::write_all(fd_, text, "cannot show the progress");
  } catch (const std::system_error& failure) {
    log::debug(failure.what());
  }
}

void Progress::keep_live_line(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  while (!tick_.wait_for(lock, stop, 250ms, [&] { return stop.stop_requested(); })) {
    if (!began_) continue;
    const std::string plain = without_colour(recent_);
    const auto text = trim(plain);
    const auto seconds = std::chrono::floor<std::chrono::seconds>(os::Clock::now() - *began_);
    log::progress(fit_to_terminal(
        cat(seconds.count(), "s  ", trim(text.substr(text.find_last_of("\r\n") + 1)))));
  }
}

}  // namespace cordon::cli
