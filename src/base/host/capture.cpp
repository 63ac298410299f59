#include "base/host/capture.hpp"

#include <array>

#include "base/host/log.hpp"
#include "base/host/stop.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"

namespace cordon::host {

void keep_tail(std::string& tail, std::string_view more) {
  constexpr std::size_t kept = 16U << 10U;
  tail += more;
  if (tail.size() > kept) tail.erase(0, tail.size() - kept);
}

Capture::Capture(const Command& command, CaptureOptions options)
    : options_(std::move(options)),
      process_(command, {options_.input, out_.write.get(), err_.write.get()}),
      deadline_(os::Clock::now() + options_.timeout) {
  log::debug(cat("running ", join(command.argv, " ")));
  for (os::Pipe* pipe : {&out_, &err_}) {
    pipe->write.reset();
    os::set_nonblocking(pipe->read.get());
  }
}

bool Capture::read_from(os::Pipe& pipe, Completed& completed) {
  std::array<char, 65536> buffer;
  const auto count = pipe.read ? os::read_some(pipe.read.get(), buffer) : std::nullopt;
  if (count == 0U) pipe.read.reset();
  if (count.value_or(0) == 0) return false;
  const std::string_view bytes(buffer.data(), *count);
  if (&pipe == &err_) {
    keep_tail(completed.err, bytes);
    if (options_.on_err) options_.on_err(bytes);
  } else if (options_.on_out) {
    options_.on_out(bytes);
  } else {
    completed.out += bytes;
  }
  return true;
}

Completed Capture::finish() {
  const StopFd stop(options_.stop);
  Completed completed;
  for (bool ended = false; completed.out.size() <= options_.max_out;) {
    if (options_.stop.stop_requested()) throw Interrupted();
    const bool had_out = read_from(out_, completed);
    const bool had_more = read_from(err_, completed) || had_out;
    // The end of the process decides, not the end of its pipes: a daemon may have inherited them.
    if (ended && !had_more) {
      completed.status = process_.wait_until(os::never);
      break;
    }
    std::array entries{pollfd{process_.ended_fd(), POLLIN, 0}, pollfd{out_.read.get(), POLLIN, 0},
                       pollfd{err_.read.get(), POLLIN, 0}, pollfd{stop.get(), POLLIN, 0}};
    os::poll_until(entries, deadline_);
    ended = entries[0].revents != 0;
    if (!ended && os::Clock::now() >= deadline_) break;
  }
  process_.kill();
  return completed;
}

Completed capture(const Command& command, CaptureOptions options) {
  if (options.stop.stop_requested()) throw Interrupted();
  return Capture(command, std::move(options)).finish();
}

}  // namespace cordon::host
