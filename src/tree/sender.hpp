// Turning files into frames.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>
#include <string_view>

#include "wire/messages.hpp"

namespace cordon::tree {

class Sender {
 public:
  /// `drain` must empty the outbox. It is called whenever that holds about one chunk.
  Sender(wire::Outbox& outbox, std::function<void()> drain);

  /// Sends at most `status.st_size` bytes, so a growing file cannot outrun a size limit.
  void file(const std::string& path, const struct stat& status, int fd);
  void file(const std::string& path, const struct stat& status, std::string_view content);
  void folder(const std::string& path, const struct stat& status);
  void link(const std::string& path, const struct stat& status, const std::string& target);
  void finish(const wire::TreeEnd& end = {});

 private:
  void entry(wire::TreeEntry::Kind kind, const std::string& path, const struct stat& status,
             const std::string& target = {});
  void drain_if_full();

  wire::Outbox& outbox_;
  std::function<void()> drain_;
  std::string buffer_;
};

}  // namespace cordon::tree
