// Turning frames into files. Nothing is written outside the root or through a link.
#pragma once

#include <map>
#include <string>

#include "base/os/beneath.hpp"
#include "protocol/messages.hpp"

namespace cordon::protocol {

class TreeReceiver {
 public:
  /// Whether a folder that is there already keeps its time, and is written to whatever its mode.
  enum class Folders { are_touched, are_kept };
  explicit TreeReceiver(const std::string& root, Folders there = Folders::are_touched)
      : root_(root), keeps_folders_(there == Folders::are_kept) {}

  void begin(const TreeEntry& entry);
  /// For a file that has just begun, whatever the umask is.
  void set_mode(mode_t mode) const {
    if (file_) ::fchmod(file_.get(), mode);
  }
  void write(std::string_view bytes);
  /// A file, a link or an empty folder, if one is there.
  void remove(const std::string& path);
  /// Returns the inode of each folder.
  std::map<std::string, ino_t> finish();

 private:
  void skip(std::uint64_t size);
  void close_file();
  void open_folder(const std::string& path);
  void open_folders_above(const std::string& path);

  os::Beneath root_;
  bool keeps_folders_;
  os::Fd file_;
  TreeEntry current_;
  /// Their modes and times are set last, since filling a folder needs the one and moves the other.
  std::map<std::string, TreeEntry, std::greater<>> folders_;
};

}  // namespace cordon::protocol
