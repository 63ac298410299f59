#include "check/input.hpp"

#include <unistd.h>

#include <array>

#include "host/files.hpp"
#include "host/stop.hpp"
#include "model/refusal.hpp"

namespace cordon::checking {
namespace {

void check_size(std::uint64_t size) {
  if (Bytes{size} > 256_MiB)
    throw Refusal(Code::invalid_request, "input: it is larger than 256 MiB",
                  "give the checks less");
}

}  // namespace

Input::Input(const decltype(CheckOptions::input)& given, const std::stop_token& stop)
    : input_(given) {
  if (const auto* bytes = std::get_if<std::string_view>(&given)) check_size(bytes->size());
  const auto* descriptor = std::get_if<Descriptor>(&given);
  if (descriptor == nullptr) return;
  struct stat status {};
  if (::fstat(descriptor->fd, &status) != 0 || S_ISDIR(status.st_mode)) {
    throw Refusal(Code::invalid_request, "input: it is not a file or a stream", "name a file");
  }
  if (!S_ISREG(status.st_mode)) {
    spool(descriptor->fd, stop);
    return;
  }
  start_ = ::lseek(descriptor->fd, 0, SEEK_CUR);
  check_size(static_cast<std::uint64_t>(std::max<off_t>(status.st_size - start_, 0)));
}

void Input::spool(int from, const std::stop_token& stop) {
  spooled_ = host::unnamed_file();
  input_ = Descriptor{spooled_.get()};
  const host::StopFd stopped(stop);
  std::string buffer(256U << 10U, '\0');
  for (std::uint64_t total = 0;;) {
    std::array entries{pollfd{from, POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};
    posix::poll_until(entries, posix::never);
    if (stop.stop_requested()) throw Interrupted();
    const auto count = posix::read_some(from, buffer);
    if (count == 0U) return;
    check_size(total += count.value_or(0));
    posix::write_all(spooled_.get(), {buffer.data(), count.value_or(0)}, "cannot store the input");
  }
}

decltype(Io::input) Input::from_the_start() const {
  if (const auto* descriptor = std::get_if<Descriptor>(&input_))
    ::lseek(descriptor->fd, start_, SEEK_SET);
  return input_;
}

}  // namespace cordon::checking
