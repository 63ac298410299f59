#include "tree/sender.hpp"

#include <unistd.h>

#include <cerrno>

#include "posix/fd.hpp"
#include "text/strings.hpp"

namespace cordon::tree {

using Kind = wire::TreeEntry::Kind;

Sender::Sender(wire::Outbox& outbox, std::function<void()> drain)
    : outbox_(outbox), drain_(std::move(drain)), buffer_(wire::chunk_size, '\0') {}

void Sender::entry(Kind kind, const std::string& path, const struct stat& status,
                   const std::string& target) {
  outbox_.add(wire::TreeEntry{.kind = kind,
                              .path = path,
                              .mode = static_cast<std::uint16_t>(status.st_mode & 01777U),
                              .modified_s = status.st_mtim.tv_sec,
                              .modified_ns = static_cast<std::uint32_t>(status.st_mtim.tv_nsec),
                              .link_target = target});
  drain_if_full();
}

void Sender::drain_if_full() {
  if (outbox_.pending().size() >= wire::chunk_size / 2) drain_();
}

void Sender::file(const std::string& path, const struct stat& status, int fd) {
  entry(Kind::file, path, status);
  for (auto left = static_cast<std::uint64_t>(status.st_size); left > 0;) {
    const ssize_t count = ::read(fd, buffer_.data(), std::min<std::uint64_t>(left, buffer_.size()));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) posix::throw_errno(cat("cannot read '", path, "'"));
    if (count == 0) break;
    outbox_.add(wire::Type::tree_data, {buffer_.data(), static_cast<std::size_t>(count)});
    left -= static_cast<std::uint64_t>(count);
    drain_if_full();
  }
}

void Sender::file(const std::string& path, const struct stat& status, std::string_view content) {
  entry(Kind::file, path, status);
  for (std::size_t at = 0; at < content.size(); at += wire::chunk_size) {
    outbox_.add(wire::Type::tree_data, content.substr(at, wire::chunk_size));
    drain_if_full();
  }
}

void Sender::folder(const std::string& path, const struct stat& status) {
  entry(Kind::folder, path, status);
}

void Sender::link(const std::string& path, const struct stat& status, const std::string& target) {
  entry(Kind::link, path, status, target);
}

void Sender::finish(const wire::TreeEnd& end) {
  outbox_.add(end);
  drain_();
}

}  // namespace cordon::tree
