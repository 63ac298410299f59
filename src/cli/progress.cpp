#include "cli/progress.hpp"

#include <utility>

#include "base/host/capture.hpp"
#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "cli/style.hpp"

namespace cordon::cli {

void Progress::attach(VerifyOptions& options) {
  options.on_services = [this](const std::vector<std::string>& names) {
    begin("services", join(names, ", "));
  };
  const auto announce = [this](const char* kind) {
    return [this, kind](std::size_t number, std::size_t total, const std::string& command) {
      begin(cat(kind, number, "/", total), command);
    };
  };
  options.on_setup = announce("setup ");
  options.on_compile = announce("compile ");
  options.on_command = announce("");
  options.on_output = [this](Stream stream, std::string_view bytes) { take(stream, bytes); };
  options.on_result = [this](const CommandResult& done) { end(done.result); };
}

void Progress::begin(const std::string& label, const std::string& command) {
  show_(cat("[", label, "] ", paragraph(trim(command))));
  const std::lock_guard lock(mutex_);
  began_ = os::Clock::now();
  label_ = cat("[", label, "] ");
  recent_.clear();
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
  show_(cat("      ",
            result.succeeded() ? coloured(Colour::green, "passed")
                               : coloured(Colour::red, printable(describe(result.ending))),
            " (", format_duration(result.duration), ")\n"));
}

std::string Progress::live_line() const {
  const std::lock_guard lock(mutex_);
  if (!began_) return "";
  const std::string plain = without_colour(recent_);
  const auto text = trim(plain);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(os::Clock::now() - *began_);
  return cat(label_, seconds.count(), "s  ", trim(text.substr(text.find_last_of("\r\n") + 1)));
}

}  // namespace cordon::cli
