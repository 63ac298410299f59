// Turning files into frames: each by itself, or one file or folder as cp(1) would copy it.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/os/beneath.hpp"
#include "protocol/messages.hpp"

namespace cordon::protocol {

/// Whether the file takes much less room than its size.
bool may_have_holes(const struct stat& status);
/// The file's size without its holes.
std::uint64_t data_size(int fd, const struct stat& status);

/// A `drain` for frames that go to a file, or to another descriptor that may block.
std::function<void()> drain_to(int fd, Outbox& outbox);

class TreeSender {
 public:
  /// `drain` must empty the outbox. It is called whenever that holds about one chunk.
  TreeSender(Outbox& outbox, std::function<void()> drain);

  /// Sends at most `status.st_size` bytes, so a growing file cannot outrun a size limit.
  void file(const std::string& path, const struct stat& status, int fd);
  void file(const std::string& path, const struct stat& status, std::string_view content);
  /// Goes on with the last file.
  void more(std::string_view content);
  /// Leaves out the holes of a sparse file.
  void file_with_holes(const std::string& path, const struct stat& status, int fd);
  void folder(const std::string& path, const struct stat& status) {
    entry(TreeEntry::Kind::folder, path, status);
  }

  void link(const std::string& path, const struct stat& status, const std::string& target) {
    entry(TreeEntry::Kind::link, path, status, target);
  }

  /// A file, a folder or a link of `tree`. False for anything else, and for what cannot be read.
  bool any(os::Beneath& tree, const std::string& source, const std::string& path);
  void finish(const TreeEnd& end = {});

 private:
  void entry(TreeEntry::Kind kind, const std::string& path, const struct stat& status,
             const std::string& target = {});
  void data(const std::string& path, int fd, off_t begin, off_t end);
  void drain_if_full();

  Outbox& outbox_;
  std::function<void()> drain_;
  std::string buffer_;
};

/// Writes tree frames whose paths start with FileJob::top. A link at `source` itself is followed.
/// `is_wanted` gets real paths. Returns notes on devices and the like.
/// Throws if something cannot be read.
std::vector<std::string> send_copy(int fd, const std::filesystem::path& source,
                                   const std::function<bool(const std::string&)>& is_wanted);

/// What a copy of `source` is called inside a folder. Empty for "folder/.", which means its
/// content.
std::string name_of_copy(std::string_view source);

/// The path of one of those frames, with `name` for its start. Throws Malformed.
std::string renamed(const std::string& path, const std::string& name);

/// No name in it is empty, "." or "..".
bool is_plain_path(std::string_view path);

}  // namespace cordon::protocol
