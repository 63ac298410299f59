// Reaching into a tree that somebody else controls, without ever following a link.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/fd.hpp"

namespace cordon::os {

struct FolderEntry {
  std::string name;
  bool is_folder = false;
  bool is_link = false;
  bool is_socket = false;
  ino_t inode = 0;
};

/// Paths are relative to the root and hold no "..". The innermost folders of the last path stay
/// open, so visiting a tree in order costs about one open for each folder, however deep it is.
class Beneath {
 public:
  /// The root is the operator's choice, so links on the way to it are followed.
  explicit Beneath(const std::string& root);

  struct Location {
    int folder = -1;  ///< Valid until the next call. -1, with errno set, if it cannot be reached.
    std::string name;
  };
  enum class Missing { fail, create };
  Location locate(std::string_view path, Missing missing = Missing::fail);

  /// These leave errno set when they return nothing.
  std::optional<struct stat> status(std::string_view path);
  Fd open_regular(std::string_view path);
  Fd open_folder(std::string_view path);
  std::optional<std::string> link_target(std::string_view path);

  /// A regular file's content, or a little more than `limit` bytes of it.
  std::optional<std::string> read(std::string_view path, std::size_t limit);

  /// Calls `visit` for everything below `start` ("" for the root), each folder before its content,
  /// and enters a folder if it returns true. A folder that cannot be listed goes to `unreadable`,
  /// with errno set. Without that, one that is closed to this user is skipped, and others throw.
  using Visitor = std::function<bool(const std::string& path, bool is_folder)>;
  using Unreadable = std::function<void(const std::string& path)>;
  void walk(const std::string& start, const Visitor& visit, const Unreadable& unreadable = {});
  void walk_entries(const std::string& start,
                    const std::function<bool(const std::string& path, const FolderEntry&)>& visit,
                    const Unreadable& unreadable = {});

 private:
  struct Level {
    std::size_t end = 0;  ///< Of its name and slash in `folder_`.
    Fd fd;
    struct stat closed {};  ///< What it was, once `fd` is closed.
  };

  int innermost() const { return chain_.empty() ? root_.get() : chain_.back().fd.get(); }
  void climb_to(std::size_t depth);
  bool enter(std::string_view name, Missing missing);

  Fd root_;
  std::string folder_;
  std::vector<Level> chain_;
};

/// Without "." and "..", in the order of the file system. Throws if it cannot read them all.
std::vector<FolderEntry> list_folder(Fd folder);

/// The same name only if it has no ASCII letter.
std::string in_other_case(std::string_view name);
/// Whether its file system takes two such names for one. False if no entry of the folder can tell.
bool ignores_case(const std::string& folder);

/// How many bytes two paths have in common at their start.
std::size_t shared_length(std::string_view one, std::string_view other);

}  // namespace cordon::os
