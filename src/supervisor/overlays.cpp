#include "supervisor/overlays.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "base/os/beneath.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::supervisor {
namespace {

/// A name in an open folder.
struct Name {
  os::Fd folder;
  std::string name;

  explicit Name(std::string_view path) {
    while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
    name = base_name(path);
    folder.reset(::open(cat(folder_of(path), '/').c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }

  dev_t device() const {
    struct stat status {};
    ::fstat(folder.get(), &status);
    return status.st_dev;
  }
};

os::Fd enter(int folder, const std::string& name) {
  return os::checked(
      ::openat(folder, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), name);
}

/// Moves a file or a folder. Where `to` is a folder already, the two become one. Failures throw.
void move_all(int from_folder, const std::string& from, int to_folder, const std::string& to) {
  if (::renameat(from_folder, from.c_str(), to_folder, to.c_str()) == 0) return;
  const int error = errno;
  struct stat status {};
  if (::fstatat(from_folder, from.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISDIR(status.st_mode))
    throw std::system_error(error, std::generic_category());
  ::fchmodat(from_folder, from.c_str(), S_IRWXU, 0);
  if (::mkdirat(to_folder, to.c_str(), S_IRWXU) != 0 && errno != EEXIST) os::throw_errno(to);
  ::fchmodat(to_folder, to.c_str(), S_IRWXU, 0);
  const os::Fd source = enter(from_folder, from);
  const os::Fd target = enter(to_folder, to);
  const auto set_status = [&](const os::Fd& folder) {
    ::fchmod(folder.get(), status.st_mode & 07777U);
    ::futimens(folder.get(), std::array{status.st_atim, status.st_mtim}.data());
  };
  try {
    for (const os::FolderEntry& entry : os::list_folder(os::duplicate(source.get())))
      move_all(source.get(), entry.name, target.get(), entry.name);
    if (::unlinkat(from_folder, from.c_str(), AT_REMOVEDIR) != 0) os::throw_errno(from);
  } catch (const std::system_error&) {
    set_status(source);
    set_status(target);
    throw;
  }
  set_status(target);
}

/// Replaces a folder with one that is wholly in the upper layer, and has the same files.
int copy_up(const Name& place) {
  const int folder = place.folder.get();
  struct stat above {};
  struct stat status {};
  if (::fstat(folder, &above) != 0 ||
      ::fstatat(folder, place.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISDIR(status.st_mode))
    return 0;
  const std::string aside = cat(".cordon-", os::Clock::now().time_since_epoch().count());
  int error = 0;
  // After a failure, such as a full disk, the second move brings back what the first has taken.
  for (const auto& [from, to] : {std::tie(place.name, aside), std::tie(aside, place.name)}) {
    try {
      move_all(folder, from, folder, to);
    } catch (const std::system_error& failure) {
      if (error == 0) error = failure.code().value();
    }
  }
  ::utimensat(folder, ".", std::array{above.st_atim, above.st_mtim}.data(), 0);
  return error;
}

}  // namespace

void note_shared_files(const protocol::Setup& setup, SharedFiles& files,
                       std::map<std::string, ino_t>& folders) {
  for (const std::string& volume : setup.volumes()) {
    const bool is_workspace = volume == setup.workspace;
    os::Beneath tree(volume);
    tree.walk_entries("", [&](const std::string& path, const os::FolderEntry& entry) {
      const bool is_first_file = is_workspace && files.inodes.empty();
      const auto status = entry.is_folder || is_first_file ? tree.status(path) : std::nullopt;
      if (entry.is_folder) {
        if (status) folders[is_workspace ? path : child_path(volume, path)] = status->st_ino;
      } else if (is_workspace) {
        if (status) files.device = status->st_dev;
        files.inodes.push_back(SharedFiles::mark_of(path, entry.inode));
      }
      return true;
    });
  }
  std::sort(files.inodes.begin(), files.inodes.end());
}

bool are_own_overlays(const protocol::Setup& setup) {
  return setup.has_overlays && all_of(setup.volumes(), [](const std::string& volume) {
           struct statfs kind {};
           struct stat status {};
           return ::statfs(volume.c_str(), &kind) == 0 && kind.f_type == OVERLAYFS_SUPER_MAGIC &&
                  ::stat(volume.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
                  ::access(volume.c_str(), W_OK) == 0;
         });
}

bool needs_help_to_rename(const protocol::Setup& setup) {
  return setup.has_overlays && any_of(setup.volumes(), [](const std::string& volume) {
           return !contains(os::mount_options(volume), ",redirect_dir=on");
         });
}

int rename_in_overlay(const std::string& from, const std::string& to, unsigned flags) {
  const auto rename = [&] {
    return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0 ? 0 : errno;
  };
  int error = rename();
  if (error != EXDEV) return error;
  const Name source(from);
  const Name target(to);
  if (!source.folder || !target.folder || source.device() != target.device()) return EXDEV;
  error = copy_up(source);
  if (error == 0 && (flags & RENAME_EXCHANGE) != 0) error = copy_up(target);
  return error != 0 ? error : rename();
}

}  // namespace cordon::supervisor
