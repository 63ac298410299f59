#include "background/journal/reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/host/stop.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"

namespace cordon::journal {
namespace {

os::Fd open_at(const fs::path& path, std::uint64_t position) {
  os::Fd file = os::open_file(path, O_RDONLY, cat("cannot read '", path, "'"));
  const auto size = static_cast<std::uint64_t>(::lseek(file.get(), 0, SEEK_END));
  if (position > size) {
    throw Refusal(Code::invalid_request,
                  cat("from-byte: ", position, " is past the ", size, " bytes of that stream"),
                  "resume from an 'end' of the same run and stream");
  }
  ::lseek(file.get(), static_cast<off_t>(position), SEEK_SET);
  return file;
}

}  // namespace

std::optional<Result> read(const Entry& entry, const ReadOptions& options,
                           const std::function<bool(std::string_view)>& on_bytes,
                           const std::stop_token& stop, Waking waking) {
  const fs::path path = entry.folder() / names::of(options.stream);
  const os::Fd file = open_at(path, options.from_byte);
  const os::Fd events =
      options.follow && waking == Waking::by_events ? os::watch_file(path) : os::Fd();
  const host::StopFd stopped(stop);
  std::string buffer(256U << 10U, '\0');
  while (!stop.stop_requested()) {
    // Asked before the read: if it had ended then, the read that finds nothing is the last.
    const bool had_ended = entry.has_ended();
    const ssize_t count = ::read(file.get(), buffer.data(), buffer.size());
    if (count < 0 && errno != EINTR) os::throw_errno(cat("cannot read '", path, "'"));
    if (count > 0 && !on_bytes({buffer.data(), static_cast<std::size_t>(count)})) break;
    if (count != 0) continue;
    if (had_ended) return entry.result();
    if (!options.follow) break;
    std::array entries{pollfd{events.get(), POLLIN, 0}, pollfd{entry.death_fd(), 0, 0},
                       pollfd{stopped.get(), POLLIN, 0}};
    os::poll_until(entries, events ? os::never : os::Clock::now() + 50ms);
    if (entries[0].revents != 0) os::read_some(events.get(), buffer);
  }
  return std::nullopt;
}

}  // namespace cordon::journal
