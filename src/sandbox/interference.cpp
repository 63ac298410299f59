#include "sandbox/interference.hpp"

#include "base/text/strings.hpp"
#include "base/text/units.hpp"

namespace cordon::sandbox {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

bool disk_was_full(const Result& result, const protocol::Exit& exit) {
  if (!exit.least_free_space || exit.cause == protocol::Exit::Cause::disk) return false;
  if (*exit.least_free_space < (1_MiB).count) return true;
  // A quick writer can fill the rest and delete its file between two samples. Its word counts only
  // on a disk that was seen to be that nearly full.
  return *exit.least_free_space < (256_MiB).count &&
         contains_any(lowercase(result.out.text() + result.err.text()),
                      {"no space left on device", "enospc"});
}

}  // namespace

StallClock::StallClock(milliseconds timeout)
    : slice_(std::clamp<milliseconds>(timeout / 10, 20ms, 1s)) {}

// A command that writes without end is always held back a little. A reader that takes 5 MB a
// second is not to blame for that.
void StallClock::delivered(std::size_t bytes) {
  lap(1ms + std::chrono::microseconds(bytes / 5));
}

void StallClock::lap(os::Clock::duration allowed) {
  const auto now = os::Clock::now();
  total_ += std::max(now - mark_, allowed) - allowed;
  mark_ = now;
}

milliseconds StallClock::total() const {
  return std::chrono::duration_cast<milliseconds>(total_);
}

milliseconds time_lost(const protocol::Exit& exit, milliseconds stalled, bool input_was_ready) {
  const milliseconds held =
      std::max(exit.output_blocked, input_was_ready ? exit.input_awaited : 0ms);
  return std::max(0ms, std::min({held, stalled, exit.duration}));
}

std::string find_interference(const Result& result, const protocol::Exit& exit, milliseconds lost,
                              milliseconds timeout) {
  if (result.succeeded() || std::holds_alternative<Cancelled>(result.ending)) return {};
  if (std::holds_alternative<TimedOut>(result.ending)) {
    if (exit.cause != protocol::Exit::Cause::deadline)
      return "the command ended in time, but its output was not read; read it, or send it to a "
             "file";
    if (lost >= std::min(timeout / 4, std::max<milliseconds>(1s, timeout / 20))) {
      return cat("the command was held up for ", format_duration(lost),
                 " while Cordon was stopped or its output was not read; run it again without a "
                 "pause, or send its output to a file");
    }
  }
  if (disk_was_full(result, exit)) {
    return "the engine's disk filled up before the copy reached --disk; free space where the "
           "engine keeps its volumes";
  }
  return {};
}

}  // namespace cordon::sandbox
