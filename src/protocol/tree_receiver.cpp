#include "protocol/tree_receiver.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text/strings.hpp"

namespace cordon::protocol {
namespace {

std::array<timespec, 2> times_of(const TreeEntry& entry) {
  const timespec modified{entry.modified_s, entry.modified_ns};
  return {modified, modified};
}

[[noreturn]] void fail(const TreeEntry& entry) {
  os::throw_errno(cat("cannot write '", entry.path, "'"));
}

}  // namespace

void TreeReceiver::begin(const TreeEntry& entry) {
  if (entry.kind == TreeEntry::Kind::hole) return skip(entry.hole_size);
  close_file();
  current_ = entry;
  open_folders_above(entry.path);
  const auto place = root_.locate(entry.path, os::Beneath::Missing::create);
  if (place.folder < 0) fail(entry);
  const char* name = place.name.c_str();
  // What is there is replaced, never opened: it may be a link, hard or symbolic, to another file.
  const auto replace = [&](const auto& create) {
    if (create()) return;
    if (errno != EEXIST || ::unlinkat(place.folder, name, 0) != 0 || !create()) fail(entry);
  };
  switch (entry.kind) {
    case TreeEntry::Kind::folder:
      if (::mkdirat(place.folder, name, 0755) != 0) {
        if (errno != EEXIST) fail(entry);
        if (keeps_folders_) open_folder(entry.path);
      }
      folders_[entry.path] = entry;
      return;
    case TreeEntry::Kind::link:
      replace([&] { return ::symlinkat(entry.link_target.c_str(), place.folder, name) == 0; });
      ::utimensat(place.folder, name, times_of(entry).data(), AT_SYMLINK_NOFOLLOW);
      return;
    case TreeEntry::Kind::file:
      replace([&] {
        file_.reset(::openat(place.folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                             entry.mode & 0777U));
        return static_cast<bool>(file_);
      });
      return;
    default: throw Malformed("a tree holds an unknown kind of entry");
  }
}

void TreeReceiver::skip(std::uint64_t size) {
  if (!file_ || size > INT64_MAX) throw Malformed("a tree holds a hole outside a file");
  const off_t end = ::lseek(file_.get(), static_cast<off_t>(size), SEEK_CUR);
  if (end < 0 || ::ftruncate(file_.get(), end) != 0) fail(current_);
}

void TreeReceiver::write(std::string_view bytes) {
  if (!file_) throw Malformed("a tree holds data outside a file");
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail(current_);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void TreeReceiver::close_file() {
  if (file_) ::futimens(file_.get(), times_of(current_).data());
  file_.reset();
}

void TreeReceiver::open_folder(const std::string& path) {
  const auto status = folders_.contains(path) ? std::nullopt : root_.status(path);
  if (!status || !S_ISDIR(status->st_mode)) return;
  folders_[path] = {.path = path,
                    .mode = static_cast<std::uint16_t>(status->st_mode & 01777U),
                    .modified_s = os::modified(*status).tv_sec,
                    .modified_ns = static_cast<std::uint32_t>(os::modified(*status).tv_nsec)};
  const auto place = root_.locate(path);
  if ((status->st_mode & S_IRWXU) != S_IRWXU)
    ::fchmodat(place.folder, place.name.c_str(), S_IRWXU, 0);
}

void TreeReceiver::open_folders_above(const std::string& path) {
  if (!keeps_folders_ || folders_.contains(std::string(folder_of(path)))) return;
  for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1))
    open_folder(path.substr(0, end));
}

void TreeReceiver::remove(const std::string& path) {
  open_folders_above(path);
  const auto place = root_.locate(path);
  const auto unlink = [&](int flags) {
    return place.folder >= 0 && ::unlinkat(place.folder, place.name.c_str(), flags) == 0;
  };
  if (unlink(0) || ((errno == EISDIR || errno == EPERM) && unlink(AT_REMOVEDIR))) {
    folders_.erase(path);
  } else if (errno != ENOENT && errno != ENOTEMPTY) {
    os::throw_errno(cat("cannot remove '", path, "'"));
  }
}

std::map<std::string, ino_t> TreeReceiver::finish() {
  close_file();
  std::map<std::string, ino_t> inodes;
  for (const auto& [path, entry] : folders_) {
    // A folder that the engine made for a mount is not this user's, and stays as it is.
    const os::Fd folder = root_.open_folder(path);
    if (!folder) continue;
    ::fchmod(folder.get(), entry.mode & 01777U);
    ::futimens(folder.get(), times_of(entry).data());
    if (struct stat status{}; ::fstat(folder.get(), &status) == 0) inodes[path] = status.st_ino;
  }
  return inodes;
}

}  // namespace cordon::protocol
