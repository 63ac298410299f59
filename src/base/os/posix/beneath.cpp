#include "base/os/beneath.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include "base/os/system.hpp"
#include "base/text/strings.hpp"

namespace cordon::os {
namespace {

constexpr std::size_t most_open_levels = 32;

/// Empty, with errno set, after an error.
std::optional<std::vector<FolderEntry>> read_entries(Fd folder) {
  struct Close {
    void operator()(DIR* stream) const {
      const int saved = errno;
      ::closedir(stream);
      errno = saved;
    }
  };
  const std::unique_ptr<DIR, Close> stream(folder ? ::fdopendir(folder.get()) : nullptr);
  if (!stream) return std::nullopt;
  const int fd = folder.release();
  for (std::vector<FolderEntry> entries;;) {
    errno = 0;
    const dirent* entry = ::readdir(stream.get());
    if (entry == nullptr) return errno == 0 ? std::optional(std::move(entries)) : std::nullopt;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    auto type = entry->d_type;
    if (type == DT_UNKNOWN) {
      struct stat found {};
      if (::fstatat(fd, entry->d_name, &found, AT_SYMLINK_NOFOLLOW) != 0 && errno != ENOENT)
        return std::nullopt;
      type = IFTODT(found.st_mode);
    }
    entries.push_back(
        {std::string(name), type == DT_DIR, type == DT_LNK, type == DT_SOCK, entry->d_ino});
  }
}

}  // namespace

Beneath::Beneath(const std::string& root)
    : root_(checked(::open(root.c_str(), only_to_search | O_DIRECTORY | O_CLOEXEC),
                    cat("cannot open '", root, "'"))) {}

void Beneath::climb_to(std::size_t depth) {
  std::size_t lowest_open = depth;
  while (depth > 0 && !chain_[lowest_open - 1].fd) ++lowest_open;
  if (lowest_open > depth) {
    Fd folder = std::move(chain_[lowest_open - 1].fd);
    for (std::size_t at = lowest_open; at > depth && folder; --at)
      folder = Fd(::openat(folder.get(), "..", only_to_search | O_DIRECTORY | O_CLOEXEC));
    // After a rename ".." is another folder, and the way is then taken again from the root.
    Level& level = chain_[depth - 1];
    struct stat found {};
    const bool is_same = folder && ::fstat(folder.get(), &found) == 0 &&
                         found.st_dev == level.closed.st_dev && found.st_ino == level.closed.st_ino;
    level.fd = std::move(folder);
    if (!is_same) depth = 0;
  }
  chain_.resize(depth);
  folder_.resize(chain_.empty() ? 0 : chain_.back().end);
}

bool Beneath::enter(std::string_view name, Missing missing) {
  const std::string terminated(name.empty() ? "." : name);
  if (missing == Missing::create) ::mkdirat(innermost(), terminated.c_str(), 0755);
  Fd next(::openat(innermost(), terminated.c_str(),
                   only_to_search | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!next) return false;
  folder_.append(name).append("/");
  chain_.push_back({folder_.size(), std::move(next)});
  if (chain_.size() > most_open_levels) {
    Level& outer = chain_[chain_.size() - most_open_levels - 1];
    if (outer.fd) ::fstat(outer.fd.get(), &outer.closed);
    outer.fd.reset();
  }
  return true;
}

Beneath::Location Beneath::locate(std::string_view path, Missing missing) {
  const bool is_absolute = path.starts_with('/');
  while (path.ends_with('/')) path.remove_suffix(1);
  const std::size_t shared = shared_length(path, folder_);
  std::size_t depth = chain_.size();
  while (depth > 0 && chain_[depth - 1].end > shared) --depth;

  // What it shares with the last path has been checked.
  const auto fresh = cat('/', path.substr(depth == 0 ? 0 : chain_[depth - 1].end), '/');
  if (is_absolute || fresh.find('\0') != std::string::npos || contains(fresh, "/../")) {
    errno = EXDEV;
    return {};
  }
  if (path.empty()) return {root_.get(), "."};
  climb_to(depth);
  path.remove_prefix(folder_.size());
  for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    if (!enter(path.substr(0, slash), missing)) return {};
    path.remove_prefix(slash + 1);
  }
  return {innermost(), std::string(path)};
}

std::optional<struct stat> Beneath::status(std::string_view path) {
  const Location place = locate(path);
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
    const Location place = locate(path);
    Fd file(::openat(place.folder, place.name.c_str(),
                     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!file || (::fstat(file.get(), &*found) == 0 && S_ISREG(found->st_mode))) return file;
  }
  errno = S_ISLNK(found->st_mode) ? ELOOP : S_ISDIR(found->st_mode) ? EISDIR : EINVAL;
  return {};
}

Fd Beneath::open_folder(std::string_view path) {
  const Location place = locate(path);
  if (place.folder < 0) return {};
  return Fd(
      ::openat(place.folder, place.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::optional<std::string> Beneath::link_target(std::string_view path) {
  const Location place = locate(path);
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

void Beneath::walk(const std::string& start, const Visitor& visit, const Unreadable& unreadable) {
  walk_entries(
      start,
      [&](const std::string& path, const FolderEntry& entry) {
        return visit(path, entry.is_folder);
      },
      unreadable);
}

void Beneath::walk_entries(const std::string& start,
                           const std::function<bool(const std::string&, const FolderEntry&)>& visit,
                           const Unreadable& unreadable) {
  std::vector<std::string> pending{start};
  while (!pending.empty()) {
    const std::string folder = std::move(pending.back());
    pending.pop_back();
    const auto entries = read_entries(open_folder(folder));
    if (!entries) {
      if (errno == ENOENT) continue;
      if (unreadable) {
        unreadable(folder);
      } else if (errno != EACCES && errno != ENOTDIR && errno != ELOOP) {
        throw_errno(cat("cannot list '", folder, "'"));
      }
      continue;
    }
    for (const FolderEntry& entry : *entries) {
      std::string path = child_path(folder, entry.name);
      if (visit(path, entry) && entry.is_folder) pending.push_back(std::move(path));
    }
  }
}

std::vector<FolderEntry> list_folder(Fd folder) {
  if (!folder) return {};
  auto entries = read_entries(std::move(folder));
  if (!entries) throw_errno("cannot list a folder");
  return *std::move(entries);
}

std::string in_other_case(std::string_view name) {
  return lowercase(name) == name ? uppercase(name) : lowercase(name);
}

bool ignores_case(const std::string& folder) {
  const Fd handle(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto entries = read_entries(handle ? duplicate(handle.get()) : Fd());
  for (const FolderEntry& entry : entries.value_or(std::vector<FolderEntry>())) {
    const std::string other = in_other_case(entry.name);
    if (other == entry.name) continue;
    struct stat status {};
    return ::fstatat(handle.get(), other.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           none_of(entries.value(), [&](const FolderEntry& one) { return one.name == other; });
  }
  return false;
}

std::size_t shared_length(std::string_view one, std::string_view other) {
  const std::size_t most = std::min(one.size(), other.size());
  std::size_t length = 0;
  for (const std::size_t step : {256U, 8U, 1U}) {
    while (length + step <= most && one.substr(length, step) == other.substr(length, step))
      length += step;
  }
  return length;
}

}  // namespace cordon::os
