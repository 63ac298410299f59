// Turning frames into files. Nothing is written outside the root or through a link.
#pragma once

#include <map>
#include <string>

#include "posix/beneath.hpp"
#include "wire/messages.hpp"

namespace cordon::tree {

class Receiver {
 public:
  explicit Receiver(const std::string& root) : root_(root) {}

  void begin(const wire::TreeEntry& entry);
  void write(std::string_view bytes);
  void finish();

 private:
  void skip(std::uint64_t size);
  void close_file();

  posix::Beneath root_;
  posix::Fd file_;
  wire::TreeEntry current_;
  /// Their modes and times are set last, since filling a folder needs the one and moves the other.
  std::map<std::string, wire::TreeEntry, std::greater<>> folders_;
};

}  // namespace cordon::tree
