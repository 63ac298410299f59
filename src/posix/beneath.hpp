// Reaching into a tree that somebody else controls, without ever following a link.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "posix/fd.hpp"

namespace cordon::posix {

/// Paths are relative to the root and hold no "..". The folders of the last path stay open, so
/// visiting a tree in order costs one open for each folder.
class Beneath {
 public:
  /// The root is the operator's choice, so links on the way to it are followed.
  explicit Beneath(const std::string& root);

  struct Place {
    int folder = -1;  ///< Valid until the next call. -1, with errno set, if it cannot be reached.
    std::string name;
  };
  enum class Missing { fail, create };
  Place locate(std::string_view path, Missing missing = Missing::fail);

  /// These leave errno set when they return nothing.
  std::optional<struct stat> status(std::string_view path);
  Fd open_regular(std::string_view path);
  Fd open_folder(std::string_view path);
  std::optional<std::string> link_target(std::string_view path);

  /// A regular file's content, or a little more than `limit` bytes of it.
  std::optional<std::string> read(std::string_view path, std::size_t limit);

  /// Calls `visit` for everything below `start` ("" for the root), each folder before its content,
  /// and enters a folder if it returns true. Folders that cannot be listed go to `unreadable`.
  using Visitor = std::function<bool(const std::string& path, bool is_folder)>;
  void walk(const std::string& start, const Visitor& visit,
            const std::function<void(const std::string& path)>& unreadable = {});

 private:
  Fd root_;
  std::vector<std::pair<std::string, Fd>> chain_;
};

struct FolderEntry {
  std::string name;
  bool is_folder = false;
};
/// Without "." and "..", in the order of the file system.
std::vector<FolderEntry> list_folder(Fd folder);

}  // namespace cordon::posix
