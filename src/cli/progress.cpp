#include "cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "base/host/capture.hpp"
#include "base/host/environment.hpp"
#include "base/host/log.hpp"
#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "cli/style.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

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

std::string stage_line(std::string_view name, std::string_view time, std::string_view rest,
                       std::size_t name_width) {
  std::string line(name);
  line.resize(std::max(name_width + 7, name.size() + time.size() + 1) - time.size(), ' ');
  line = cat(trim(cat(line, time, "  ", rest)));
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < 30 ||
      line.size() < size.ws_col)
    return line + '\n';
  line.resize(size.ws_col - 4U);
  return cat(line.substr(0, line.size() - unfinished_suffix(line)), "...\n");
}

void Progress::attach(VerifyOptions& options) {
  waiting_since_ = os::Clock::now();
  options.on_services = [this](const std::vector<std::string>& names) {
    begin("services", join(names, ", "));
    waiting_for_ = std::pair(stage_, command_);
  };
  const auto announce = [this](const char* stage) {
    return [this, stage](std::size_t number, std::size_t total, const std::string& command) {
      const bool is_own = command.starts_with(verification::preparing_packages);
      begin(is_own ? "packages" : stage, is_own ? "" : command);
      goes_on_ = is_own && number < total;
    };
  };
  options.on_setup = announce("setup");
  options.on_compile = announce("build");
  options.on_command = announce("test");
  options.on_output = [this](Stream stream, std::string_view bytes) { take(stream, bytes); };
  options.on_result = [this](const CommandResult& done) { end(done.result); };
}

void Progress::begin(const std::string& stage, const std::string& command) {
  const auto now = os::Clock::now();
  if (const auto waited = std::exchange(waiting_for_, {})) {
    const auto time = std::chrono::duration_cast<std::chrono::milliseconds>(now - waiting_since_);
    show_(stage_line(waited->first, verification::short_duration(time), waited->second));
  }
  if (goes_on_ && stage != stage_)
    show_(stage_line(stage_, verification::short_duration(std::exchange(spent_, {})), ""));
  waiting_since_ = now;
  const std::string_view whole = trim(command);
  const std::lock_guard lock(mutex_);
  stage_ = stage;
  command_ = cat(printable(whole.substr(0, whole.find('\n'))), contains(whole, "\n") ? " ..." : "");
  if (shows_output_) show_(cat(stage, ": ", paragraph(whole)));
  began_ = now;
  label_ = stage + ' ';
  recent_ = command_;
}

void Progress::note(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (!began_) began_ = os::Clock::now();
  if (text.empty()) began_.reset();
  label_.clear();
  recent_ = text;
}

void Progress::take(Stream stream, std::string_view bytes) {
  {
    const std::lock_guard lock(mutex_);
    if (recent_ == command_) recent_ += '\n';
    host::keep_tail(recent_, bytes);
  }
  if (!shows_output_) return;
  std::string& line = partial_.at(static_cast<std::size_t>(stream));
  line += bytes;
  const std::size_t whole = line.size() > 65536 ? line.size() : line.rfind('\n') + 1;
  show_(quoted_lines(line.substr(0, whole)));
  line.erase(0, whole);
}

void Progress::end(const Result& result) {
  note("");
  for (std::string& line : partial_) show_(quoted_lines(std::exchange(line, {})));
  spent_ += result.duration;
  if (goes_on_ && result.succeeded()) return;
  goes_on_ = false;
  show_(stage_line(stage_, verification::short_duration(std::exchange(spent_, {})), command_));
}

std::string Progress::live_line() const {
  const std::lock_guard lock(mutex_);
  if (!began_) return "";
  const std::string plain = without_colour(recent_);
  const auto text = trim(plain);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(os::Clock::now() - *began_);
  return cat(label_, seconds.count(), "s  ", trim(text.substr(text.find_last_of("\r\n") + 1)));
}

LiveLines::LiveLines(int fd, std::function<std::vector<std::string>()> current) : fd_(fd) {
  if (::isatty(STDERR_FILENO) == 0 || ::isatty(fd_) == 0 || host::variable("TERM") == "dumb")
    return;
  thread_ = std::jthread([this, current = std::move(current)](const std::stop_token& stop) {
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
