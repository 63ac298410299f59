// Git's index, read without git: what it remembers of each tracked file's status.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>

#include "git/repository.hpp"

namespace cordon::git {

/// Git keeps the lower 32 bits of each number.
struct IndexEntry {
  std::string path;
  std::uint64_t offset = 0;  ///< In the index file.
  std::uint32_t changed_s = 0;
  std::uint32_t changed_ns = 0;
  std::uint32_t modified_s = 0;
  std::uint32_t modified_ns = 0;
  std::uint32_t inode = 0;
  std::uint32_t mode = 0;
  std::uint32_t size = 0;

  /// All that git compares under core.checkStat=minimal.
  bool has_size_and_second_of(const struct stat& status) const;
  /// No program can bring this about: git saw this very file, and nothing has touched it since.
  bool is_untouched(const struct stat& status) const;
};

class Index {
 public:
  explicit Index(const Repository& repository) : Index(repository.git_dir / "index", repository) {}
  /// One from elsewhere, with the kind of hash that `like` has.
  Index(const fs::path& file, const std::optional<Repository>& like);

  /// Nothing if the repository has no index.
  const std::optional<struct stat>& status() const { return status_; }

  /// False if there are entries that it could not read, as in a split index.
  bool for_each(const std::function<void(const IndexEntry&)>& visit) const;

  /// The whole file, without the times of the entries at `offsets`, so that git reads their files.
  std::string without_times_at(const std::vector<std::uint64_t>& offsets) const;

 private:
  os::Fd file_;
  std::optional<struct stat> status_;
  std::size_t hash_size_ = 20;
};

}  // namespace cordon::git
