#include "supervisor/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::supervisor {
namespace {

/// Deletes all that it can of a scratch volume, and returns a file that stayed.
std::optional<std::string> empty_volume(const std::string& workspace,
                                        os::FileTime shared_before = {}) {
  const auto mounts = os::mount_points();
  const auto is_mount = [&](const std::string& path) {
    return std::binary_search(mounts.begin(), mounts.end(), path);
  };
  // What is mounted below is the host's, so without the table nothing is safe to delete.
  if (!is_mount(workspace)) throw std::runtime_error("the scratch volume is not mounted");

  os::Beneath tree(workspace);
  const auto unlink = [&](const std::string& path, int flags) {
    const auto place = tree.locate(path);
    return ::unlinkat(place.folder, place.name.c_str(), flags) == 0;
  };
  std::vector<std::string> folders;
  std::optional<std::string> stayed;
  tree.walk("", [&](const std::string& path, bool is_folder) {
    if (is_mount(child_path(workspace, path))) return false;
    const auto status = shared_before == os::FileTime() ? std::nullopt : tree.status(path);
    if (status && is_shared(*status, shared_before)) return false;
    if (is_folder) {
      folders.push_back(path);
    } else if (!unlink(path, 0)) {
      stayed = child_path(workspace, path);
    }
    return true;
  });
  for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder)
    unlink(*folder, AT_REMOVEDIR);
  return stayed;
}

/// Like source.receive(), but also ends when the host closes the channel.
std::optional<protocol::Frame> receive_from(protocol::Link& source, protocol::Link& channel) {
  if (&source == &channel) return channel.receive();
  for (;;) {
    if (auto frame = source.next()) return frame;
    if (!source.can_read() || !channel.can_read()) return std::nullopt;
    std::array entries{source.read_interest(), channel.read_interest()};
    os::poll_until(entries, os::never);
    source.transfer(entries[0], {});
    channel.transfer(entries[1], {});
  }
}

}  // namespace

void write_home_files(const protocol::Setup& setup) {
  for (const auto& [path, content] : setup.home_files) {
    const std::string what = cat("cannot write ", path);
    const int fd = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 && errno == EEXIST) continue;  // The operator has mounted one.
    const os::Fd file = os::checked(fd, what);
    os::write_all(file.get(), content, what);
    // That tells it from one that a command has written, however soon.
    ::futimens(file.get(), std::array<timespec, 2>{}.data());
  }
}

void fill_volumes(const protocol::Setup& setup) {
  const mode_t mask = ::umask(0);
  for (const auto& [folder, file] : setup.volume_contents) {
    protocol::Link content(os::open_file(file, O_RDONLY, "cannot read the content of " + folder),
                           {});
    protocol::TreeReceiver receiver(folder);
    while (const auto frame = content.receive()) {
      if (frame->type == protocol::Type::tree_data) {
        receiver.write(frame->payload);
      } else {
        receiver.begin(frame->as<protocol::TreeEntry>());
      }
    }
    receiver.finish();
  }
  ::umask(mask);
}

std::optional<StoredTree> receive_tree(protocol::Link& link, int fifo, const protocol::Setup& setup,
                                       bool tracks_changes) {
  StoredTree tree;
  if (setup.has_overlays) tree.shared.before = time_for_files();
  if (setup.has_overlays && tracks_changes) note_shared_files(setup, tree.shared, tree.folders);
  // Engines fill a new volume with what the image has at its path.
  for (const std::string& volume : setup.volumes()) {
    if (const auto stayed = setup.has_overlays ? std::nullopt : empty_volume(volume))
      throw std::runtime_error(cat("the image has its own ", *stayed, ", which cannot be removed"));
  }
  std::optional<protocol::Link> bypass;
  if (fifo >= 0) bypass.emplace(os::duplicate(fifo), os::Fd());
  using Folders = protocol::TreeReceiver::Folders;
  protocol::TreeReceiver in_workspace(
      setup.workspace, setup.has_overlays ? Folders::are_kept : Folders::are_touched);
  protocol::TreeReceiver elsewhere("/");
  protocol::TreeReceiver* receiver = &in_workspace;
  const mode_t mask = ::umask(0);
  for (;;) {
    const auto frame = receive_from(bypass ? *bypass : link, link);
    if (!frame) return std::nullopt;
    if (frame->type == protocol::Type::tree_end) break;
    if (frame->type == protocol::Type::tree_data) {
      receiver->write(frame->payload);
      tree.size.bytes += frame->payload.size();
    } else if (frame->type == protocol::Type::removal) {
      in_workspace.remove(frame->as<protocol::Removal>().path);
    } else {
      auto entry = frame->as<protocol::TreeEntry>();
      receiver = entry.path.starts_with('/') ? &elsewhere : &in_workspace;
      if (receiver == &elsewhere) entry.path.erase(0, 1);
      receiver->begin(entry);
      ++tree.size.entries;
      tree.size.bytes += 4096;  // The rest of its last block, at most.
    }
  }
  ::umask(mask);
  for (const auto& [path, inode] : in_workspace.finish()) tree.folders[path] = inode;
  for (const auto& [path, inode] : elsewhere.finish()) tree.folders["/" + path] = inode;
  link.outbox().add(protocol::Type::tree_stored);
  tree.stored_at = time_for_files();
  tree.ended_at = std::chrono::system_clock::now().time_since_epoch();
  return tree;
}

void discard_tree(const protocol::Setup& setup, const StoredTree& tree) {
  for (const std::string& volume : setup.volumes()) empty_volume(volume, tree.shared.before);
}

void empty_folders(std::string_view folders) {
  for (const auto folder : split(folders, '\0')) empty_volume(std::string(folder));
}

WayToWorkdir::WayToWorkdir(const std::string& workspace, const std::string& workdir) {
  std::string path = workspace;
  const auto add = [&] {
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0) folders_.emplace_back(path, status);
  };
  add();
  if (workdir.starts_with('/')) return;
  for (const auto name : split(workdir, '/')) {
    path = child_path(path, name);
    add();
  }
}

void WayToWorkdir::reopen() const {
  for (const auto& [path, before] : folders_) {
    struct stat now {};
    if (::stat(path.c_str(), &now) != 0 || now.st_ino != before.st_ino ||
        now.st_dev != before.st_dev)
      return;
    const mode_t lost = before.st_mode & ~now.st_mode & (S_IRUSR | S_IXUSR);
    if (lost != 0) ::chmod(path.c_str(), (now.st_mode | lost) & 07777U);
  }
}

}  // namespace cordon::supervisor
