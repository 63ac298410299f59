// Turning frames into files. Nothing is written outside the root or through a link.
#pragma once

#include <map>
#include <string>

#include "base/os/beneath.hpp"
#include "protocol/messages.hpp"

namespace cordon::protocol {

class TreeReceiver {
 public:
  explicit TreeReceiver(const std::string& root) : root_(root) {}

  void begin(const TreeEntry& entry);
  /// For a file that has just begun, whatever the umask is.
  void set_mode(mode_t mode) const {
    if (file_) ::fchmod(file_.get(), mode);
  }
  void write(std::string_view bytes);
  /// Between two trees: does as much of finish() as leaves the folders open to the next.
  void pause();
  /// Returns the inode of each folder.
  std::map<std::string, ino_t> finish();

 private:
  void skip(std::uint64_t size);
  void close_file();
  void finish_folder(const TreeEntry& entry);

  os::Beneath root_;
  os::Fd file_;
  TreeEntry current_;
  /// Their modes and times are set last, since filling a folder needs the one and moves the other.
  std::map<std::string, TreeEntry, std::greater<>> folders_;
  std::map<std::string, ino_t> finished_;
};

}  // namespace cordon::protocol
