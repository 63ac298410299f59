#include "check/input.hpp"

#include <unistd.h>

#include <array>

#include "base/host/files.hpp"
#include "base/host/stop.hpp"
#include "base/model/refusal.hpp"

namespace cordon::checking {
namespace {

constexpr const char* cannot_store = "cannot store the input";

void check_size(std::uint64_t size) {
  if (Bytes{size} > 256_MiB)
    throw Refusal(Code::invalid_request, "input: it is larger than 256 MiB",
                  "give the checks less");
}

}  // namespace

Input::Input(const Stdin& given, const std::stop_token& stop) {
  if (const auto* bytes = std::get_if<std::string>(&given)) {
    check_size(bytes->size());
    start_spool();
    os::write_all(fd_, *bytes, cannot_store);
  }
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
  fd_ = descriptor->fd;
  start_ = ::lseek(fd_, 0, SEEK_CUR);
  check_size(static_cast<std::uint64_t>(std::max<off_t>(status.st_size - start_, 0)));
}

void Input::start_spool() {
  spooled_ = host::unnamed_file();
  fd_ = spooled_.get();
}

void Input::spool(int from, const std::stop_token& stop) {
  start_spool();
  const host::StopFd stopped(stop);
  std::string buffer(256U << 10U, '\0');
  for (std::uint64_t total = 0;;) {
    std::array entries{pollfd{from, POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};
    os::poll_until(entries, os::never);
    if (stop.stop_requested()) throw Interrupted();
    const auto count = os::read_some(from, buffer);
    if (count == 0U) return;
    check_size(total += count.value_or(0));
    os::write_all(fd_, {buffer.data(), count.value_or(0)}, cannot_store);
  }
}

Stdin Input::from_the_start() const {
  if (fd_ < 0) return {};
  ::lseek(fd_, start_, SEEK_SET);
  return Descriptor{fd_};
}

}  // namespace cordon::checking
