#include "protocol/copied_tree.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/os/fd.hpp"
#include "base/os/file_times.hpp"
#include "base/text/strings.hpp"

namespace cordon::protocol {
namespace {

using Kind = TreeEntry::Kind;

/// The next range with data from `offset` on. A file system that cannot say has data everywhere.
std::pair<off_t, off_t> next_data(int fd, off_t offset, off_t size) {
  const off_t begin = ::lseek(fd, offset, SEEK_DATA);
  if (begin < 0) return {errno == ENXIO ? size : offset, size};
  const off_t end = ::lseek(fd, begin, SEEK_HOLE);
  return {std::min(begin, size), end > begin ? std::min(end, size) : size};
}

}  // namespace

std::vector<std::string> send_copy(int fd, const std::filesystem::path& source,
                                   const std::function<bool(const std::string&)>& is_wanted) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(source, error);
  if (error) throw std::system_error(error, cat("cannot read '", source, "'"));
  os::Beneath tree(real.parent_path());
  const std::string start = real.filename();
  const auto fail = [&](const std::string& path) {
    os::throw_errno(cat("cannot read '", real.parent_path() / path, "'"));
  };
  Outbox outbox;
  TreeSender sender(outbox, drain_to(fd, outbox));
  TreeEnd end;
  const auto send = [&](const std::string& path, bool is_folder) {
    if (!is_wanted(real.parent_path() / path)) return false;
    const std::string below = path.substr(std::min(start.size() + 1, path.size()));
    if (sender.any(tree, path, child_path(FileJob::top, below))) return is_folder;
    if (errno != EINVAL || path == start) fail(path);
    if (end.notes.size() < 20)
      end.notes.push_back(cat("'", path.substr(0, 4096), "' is not a regular file"));
    return false;
  };
  if (start.empty()) throw std::runtime_error("the root folder cannot be copied");
  if (send(start, std::filesystem::is_directory(real))) tree.walk(start, send, fail);
  sender.finish(end);
  return end.notes;
}

std::string name_of_copy(std::string_view source) {
  while (source.ends_with('/')) source.remove_suffix(1);
  return is_one_of(base_name(source), {".", ".."}) ? "" : std::string(base_name(source));
}

std::string renamed(const std::string& path, const std::string& name) {
  if (!is_plain_path(path) || !is_within(path, FileJob::top))
    throw Malformed("an entry came that was not asked for");
  return child_path(name, path.substr(std::min(FileJob::top.size() + 1, path.size())));
}

bool is_plain_path(std::string_view path) {
  return !contains_any(cat('/', path, '/'), {"//", "/./", "/../", {"\0", 1}});
}

bool may_have_holes(const struct stat& status) {
  constexpr off_t worth_asking = 64 << 10;
  return status.st_size - status.st_blocks * 512 >= worth_asking;
}

std::uint64_t data_size(int fd, const struct stat& status) {
  std::uint64_t total = 0;
  for (off_t at = 0; at < status.st_size;) {
    const auto [begin, end] = next_data(fd, at, status.st_size);
    total += static_cast<std::uint64_t>(end - begin);
    at = end;
  }
  return total;
}

std::function<void()> drain_to(int fd, Outbox& outbox) {
  return [fd, &outbox] {
    os::write_all(fd, outbox.pending(), "cannot send the files");
    outbox.consume(outbox.pending().size());
  };
}

TreeSender::TreeSender(Outbox& outbox, std::function<void()> drain)
    : outbox_(outbox), drain_(std::move(drain)), buffer_(chunk_size, '\0') {}

void TreeSender::entry(Kind kind, const std::string& path, const struct stat& status,
                       const std::string& target) {
  outbox_.add(TreeEntry{.kind = kind,
                        .path = path,
                        .mode = static_cast<std::uint16_t>(status.st_mode & 01777U),
                        .modified_s = os::modified(status).tv_sec,
                        .modified_ns = static_cast<std::uint32_t>(os::modified(status).tv_nsec),
                        .link_target = target});
  drain_if_full();
}

void TreeSender::drain_if_full() {
  if (outbox_.pending().size() >= chunk_size / 2) drain_();
}

void TreeSender::data(const std::string& path, int fd, off_t begin, off_t end) {
  while (begin < end) {
    const auto wanted = std::min(static_cast<std::size_t>(end - begin), buffer_.size());
    const ssize_t count = ::pread(fd, buffer_.data(), wanted, begin);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) os::throw_errno(cat("cannot read '", path, "'"));
    if (count == 0) break;
    outbox_.add(Type::tree_data, {buffer_.data(), static_cast<std::size_t>(count)});
    begin += count;
    drain_if_full();
  }
}

void TreeSender::file(const std::string& path, const struct stat& status, int fd) {
  entry(Kind::file, path, status);
  data(path, fd, 0, status.st_size);
}

void TreeSender::file_with_holes(const std::string& path, const struct stat& status, int fd) {
  if (!may_have_holes(status)) return file(path, status, fd);
  entry(Kind::file, path, status);
  for (off_t at = 0; at < status.st_size;) {
    const auto [begin, end] = next_data(fd, at, status.st_size);
    if (begin > at)
      outbox_.add(
          TreeEntry{.kind = Kind::hole, .hole_size = static_cast<std::uint64_t>(begin - at)});
    data(path, fd, begin, end);
    at = end;
  }
}

void TreeSender::file(const std::string& path, const struct stat& status,
                      std::string_view content) {
  entry(Kind::file, path, status);
  more(content);
}

void TreeSender::more(std::string_view content) {
  for (std::size_t at = 0; at < content.size(); at += chunk_size) {
    outbox_.add(Type::tree_data, content.substr(at, chunk_size));
    drain_if_full();
  }
}

bool TreeSender::any(os::Beneath& tree, const std::string& source, const std::string& path) {
  const auto status = tree.status(source);
  if (!status) return false;
  if (S_ISDIR(status->st_mode)) {
    folder(path, *status);
    return true;
  }
  if (S_ISLNK(status->st_mode)) {
    const auto target = tree.link_target(source);
    if (target) link(path, *status, *target);
    return target.has_value();
  }
  const os::Fd opened = tree.open_regular(source);
  if (opened) file(path, *status, opened.get());
  return static_cast<bool>(opened);
}

void TreeSender::finish(const TreeEnd& end) {
  outbox_.add(end);
  drain_();
}

}  // namespace cordon::protocol
