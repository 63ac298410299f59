#include "posix/beneath.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include "text/strings.hpp"

namespace cordon::posix {

Beneath::Beneath(const std::string& root)
    : root_(checked(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC),
                    cat("cannot open '", root, "'"))) {}

Beneath::Place Beneath::locate(std::string_view path, Missing missing) {
  auto names = split(path, '/');
  if (path.starts_with('/') || path.find('\0') != std::string_view::npos ||
      std::find(names.begin(), names.end(), "..") != names.end()) {
    errno = EXDEV;
    return {};
  }
  if (names.empty()) return {root_.get(), "."};
  std::string last(names.back());
  names.pop_back();

  std::size_t shared = 0;
  while (shared < chain_.size() && shared < names.size() && chain_[shared].first == names[shared]) {
    ++shared;
  }
  chain_.resize(shared);
  const auto innermost = [&] { return chain_.empty() ? root_.get() : chain_.back().second.get(); };
  for (std::size_t i = shared; i < names.size(); ++i) {
    std::string name(names[i]);
    if (missing == Missing::create) ::mkdirat(innermost(), name.c_str(), 0755);
    Fd next(::openat(innermost(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!next) return {};
    chain_.emplace_back(std::move(name), std::move(next));
  }
  return {innermost(), std::move(last)};
}

std::optional<struct stat> Beneath::status(std::string_view path) {
  const Place place = locate(path);
  struct stat found {};
  if (place.folder < 0 ||
      ::fstatat(place.folder, place.name.c_str(), &found, AT_SYMLINK_NOFOLLOW) != 0) {
    return std::nullopt;
  }
  return found;
}

Fd Beneath::open_regular(std::string_view path) {
  // Opening a device can have effects and opening a FIFO can block, so look first. O_NONBLOCK and
  // the second look cover a swap between the two calls.
  auto found = status(path);
  if (!found) return {};
  if (S_ISREG(found->st_mode)) {
    const Place place = locate(path);
    Fd file(::openat(place.folder, place.name.c_str(),
                     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!file || (::fstat(file.get(), &*found) == 0 && S_ISREG(found->st_mode))) return file;
  }
  errno = S_ISLNK(found->st_mode) ? ELOOP : S_ISDIR(found->st_mode) ? EISDIR : EINVAL;
  return {};
}

Fd Beneath::open_folder(std::string_view path) {
  const Place place = locate(path);
  if (place.folder < 0) return {};
  return Fd(
      ::openat(place.folder, place.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::optional<std::string> Beneath::link_target(std::string_view path) {
  const Place place = locate(path);
  if (place.folder < 0) return std::nullopt;
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlinkat(place.folder, place.name.c_str(), target.data(), target.size());
  if (size < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(size));
}

std::optional<std::string> Beneath::read(std::string_view path, std::size_t limit) {
  const Fd file = open_regular(path);
  if (!file) return std::nullopt;
  return read_up_to(file.get(), limit, cat("cannot read '", path, "'"));
}

void Beneath::walk(const std::string& start, const Visitor& visit,
                   const std::function<void(const std::string&)>& unreadable) {
  std::vector<std::string> pending{start};
  while (!pending.empty()) {
    const std::string folder = std::move(pending.back());
    pending.pop_back();
    Fd opened = open_folder(folder);
    if (!opened) {
      if (unreadable && errno != ENOENT) unreadable(folder);
      continue;
    }
    for (const FolderEntry& entry : list_folder(std::move(opened))) {
      std::string path = child_path(folder, entry.name);
      if (visit(path, entry.is_folder) && entry.is_folder) pending.push_back(std::move(path));
    }
  }
}

std::vector<FolderEntry> list_folder(Fd folder) {
  std::vector<FolderEntry> entries;
  if (!folder) return entries;
  struct Close {
    void operator()(DIR* stream) const { ::closedir(stream); }
  };
  const std::unique_ptr<DIR, Close> stream(::fdopendir(folder.get()));
  if (!stream) throw_errno("cannot list a folder");
  const int fd = folder.release();
  while (const dirent* entry = ::readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    bool is_folder = entry->d_type == DT_DIR;
    if (entry->d_type == DT_UNKNOWN) {
      struct stat found {};
      is_folder =
          ::fstatat(fd, entry->d_name, &found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(found.st_mode);
    }
    entries.push_back({std::string(name), is_folder});
  }
  return entries;
}

}  // namespace cordon::posix
