#include "supervisor/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "os/proc.hpp"
#include "protocol/tree_receiver.hpp"
#include "protocol/tree_sender.hpp"
#include "text/glob.hpp"
#include "text/strings.hpp"

namespace cordon::supervisor {
namespace {

/// Deletes all that it can of a scratch volume, and returns a file that stayed.
std::optional<std::string> empty_volume(const std::string& workspace) {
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
  }
}

std::optional<TreeSize> receive_tree(protocol::Link& link, int fifo, const std::string& workspace) {
  std::optional<protocol::Link> bypass;
  if (fifo >= 0) bypass.emplace(os::duplicate(fifo), os::Fd());
  protocol::Link& source = bypass ? *bypass : link;

  // Engines fill a new volume with what the image has at its path.
  if (const auto stayed = empty_volume(workspace))
    throw std::runtime_error(cat("the image has its own ", *stayed, ", which cannot be removed"));
  protocol::TreeReceiver receiver(workspace);
  TreeSize size;
  const mode_t mask = ::umask(0);
  while (const auto frame = receive_from(source, link)) {
    if (frame->type == protocol::Type::tree_data) {
      receiver.write(frame->payload);
      size.bytes += frame->payload.size();
    } else if (frame->type == protocol::Type::tree_end) {
      receiver.finish();
      ::umask(mask);
      link.outbox().add(protocol::Type::tree_stored);
      return size;
    } else {
      receiver.begin(frame->as<protocol::TreeEntry>());
      ++size.entries;
      size.bytes += 4096;  // The rest of its last block, at most.
    }
  }
  return std::nullopt;
}

void discard_tree(const std::string& workspace) {
  empty_volume(workspace);
}

WayToWorkdir::WayToWorkdir(const std::string& workspace, const std::string& workdir) {
  std::string path = workspace;
  const auto add = [&] {
    struct stat status {};
    if (::stat(path.c_str(), &status) == 0) folders_.emplace_back(path, status);
  };
  add();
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

void write_matching_files(const std::string& workspace, const protocol::Fetch& fetch) {
  std::vector<Glob> globs;
  globs.reserve(fetch.patterns.size());
  for (const std::string& pattern : fetch.patterns) globs.push_back(Glob::anchored(pattern));
  std::vector<bool> matched(globs.size());
  protocol::TreeEnd end;
  const auto note = [&end](const std::string& text) {
    constexpr std::size_t most_notes = 20;
    if (end.notes.size() < most_notes) end.notes.push_back(text.substr(0, 4096));
  };
  std::uint64_t bytes_left = fetch.max_bytes;
  std::uint32_t files_left = fetch.max_files;
  protocol::Outbox outbox;
  protocol::TreeSender sender(outbox, [&outbox] {
    os::write_all(STDOUT_FILENO, outbox.pending(), "cannot send the files");
    outbox.consume(outbox.pending().size());
  });

  os::Beneath tree(workspace);
  tree.walk("", [&](const std::string& path, bool is_folder) {
    // On the host, git would take it for a repository's and obey its config.
    if (base_name(path) == ".git") return false;
    bool wanted = false;
    for (std::size_t i = 0; i < globs.size(); ++i) {
      if (globs[i].covers(path)) matched[i] = wanted = true;
      if (is_folder && globs[i].reaches_into(path)) wanted = true;
    }
    if (is_folder || !wanted) return wanted;
    const os::Fd file = tree.open_regular(path);
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0) {
      note(cat("'", path, "' is not a readable regular file"));
    } else if (files_left == 0 || static_cast<std::uint64_t>(status.st_size) > bytes_left) {
      note(cat("'", path, "' is past the limit"));
    } else {
      --files_left;
      bytes_left -= static_cast<std::uint64_t>(status.st_size);
      sender.file(path, status, file.get());
    }
    return false;
  });
  for (std::size_t i = 0; i < globs.size(); ++i) {
    if (!matched[i]) note(cat("nothing matches '", fetch.patterns[i], "'"));
  }
  sender.finish(end);
}

}  // namespace cordon::supervisor
