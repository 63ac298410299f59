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
      if (::mkdirat(place.folder, name, 0755) != 0 && errno != EEXIST) fail(entry);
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

// A folder that the engine made for a mount is not this user's, and stays as it is.
void TreeReceiver::finish_folder(const TreeEntry& entry) {
  const os::Fd folder = root_.open_folder(entry.path);
  if (!folder) return;
  ::fchmod(folder.get(), entry.mode & 01777U);
  ::futimens(folder.get(), times_of(entry).data());
  if (struct stat status{}; ::fstat(folder.get(), &status) == 0)
    finished_[entry.path] = status.st_ino;
}

void TreeReceiver::pause() {
  close_file();
  std::erase_if(folders_, [this](const auto& folder) {
    const bool stays_open = (folder.second.mode & S_IRWXU) == S_IRWXU;
    if (stays_open) finish_folder(folder.second);
    return stays_open;
  });
}

std::map<std::string, ino_t> TreeReceiver::finish() {
  close_file();
  for (const auto& folder : folders_) finish_folder(folder.second);
  return std::exchange(finished_, {});
}

}  // namespace cordon::protocol
