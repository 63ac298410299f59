// Which of the host's files a shared copy has, and as they were when.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string>
#include <vector>

#include "base/host/files.hpp"
#include "protocol/frame.hpp"

namespace cordon::workspace {

/// A hash of a file's path in the copy and of its status on the host. Any change gives another.
using Mark = std::uint64_t;

/// Of a file that changed so lately that another change might leave its status as it is.
inline constexpr Mark no_mark = 0;

Mark mark_of(std::string_view path, const struct stat& status);

/// What it costs to copy a file, in bytes. Making and deleting one is as slow as writing 64 KiB.
inline std::uint64_t weight_of(std::uint64_t size) {
  return size + (64U << 10U);
}

/// For one comparison. It takes 8 bytes of memory for each file.
class SharedIndex {
 public:
  /// Empty if `folder` has none.
  explicit SharedIndex(std::filesystem::path folder);

  bool has(Mark mark) const { return place_of(mark) < marks_.size(); }
  /// As has(). That file is then not among the outdated.
  bool keep(Mark mark);
  /// The paths of all that was not kept, each folder after its content.
  std::vector<std::string> outdated() const;

  class Writer {
   public:
    Writer();
    void add(const std::string& path, Mark mark);
    void save(const std::filesystem::path& folder);

   private:
    host::TemporaryPath draft_;
    os::Fd paths_;
    protocol::Outbox pending_;
    std::vector<Mark> marks_;
  };

 private:
  std::size_t place_of(Mark mark) const;

  std::filesystem::path folder_;
  std::vector<Mark> marks_;  ///< Sorted.
  std::vector<bool> kept_;
};

}  // namespace cordon::workspace
