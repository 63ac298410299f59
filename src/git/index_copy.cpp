#include "git/index_copy.hpp"

#include <array>

#include "base/os/beneath.hpp"
#include "base/os/file_times.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::git {
namespace {

/// Of all that IndexEntry::is_untouched() compares, cut to 32 bits as git does.
std::uint64_t hash_of(std::string_view path, auto... numbers) {
  const std::array parts{static_cast<std::uint32_t>(numbers)...};
  return short_hash(path) ^ short_hash({reinterpret_cast<const char*>(parts.data()), sizeof parts});
}

}  // namespace

void SeenFiles::add(std::string_view path, const struct stat& status) {
  const timespec modified = os::modified(status);
  const timespec changed = os::changed(status);
  if (!S_ISDIR(status.st_mode))
    hashes_.push_back(hash_of(path, status.st_size, status.st_ino, modified.tv_sec,
                              modified.tv_nsec, changed.tv_sec, changed.tv_nsec));
}

bool SeenFiles::has_untouched(const IndexEntry& entry) {
  if (!std::exchange(is_sorted_, true)) std::sort(hashes_.begin(), hashes_.end());
  return std::binary_search(hashes_.begin(), hashes_.end(),
                            hash_of(entry.path, entry.size, entry.inode, entry.modified_s,
                                    entry.modified_ns, entry.changed_s, entry.changed_ns));
}

std::optional<IndexCopy> index_for_copy(const Repository& repository,
                                        std::string_view callers_attributes, SeenFiles seen) {
  const Index index(repository);
  const auto original = index.status();
  if (!original) return std::nullopt;
  const std::time_t written = os::modified(*original).tv_sec;
  const std::time_t now = std::time(nullptr);
  os::Beneath tree(repository.work_tree);
  const auto names_a_filter = [](const std::optional<std::string>& attributes) {
    return attributes && contains(*attributes, "filter=");
  };
  bool has_filters =
      contains(callers_attributes, "filter=") ||
      names_a_filter(tree.read(".gitattributes", largest_config)) ||
      names_a_filter(read_plain(repository.common_dir / "info/attributes", largest_config));

  std::vector<std::uint64_t> doubtful;  // They look unchanged in a copy, but have been touched.
  std::time_t oldest_doubtful = written;
  IndexCopy past_untouched{.modified = written};
  const bool is_whole = index.for_each([&](const IndexEntry& entry) {
    if (!has_filters && base_name(entry.path) == ".gitattributes")
      has_filters = names_a_filter(tree.read(entry.path, largest_config));
    if (entry.modified_s < written && seen.has_untouched(entry)) return;
    const auto status = tree.status(entry.path);
    if (!status || S_ISDIR(status->st_mode) || !entry.has_size_and_second_of(*status)) return;
    const std::time_t second = os::modified(*status).tv_sec;
    if (!entry.is_untouched(*status)) {
      doubtful.push_back(entry.offset);
      oldest_doubtful = std::min(oldest_doubtful, second);
    } else if (second >= written) {
      past_untouched.modified = std::max(past_untouched.modified, second + 1);
      if (second <= now + 1)
        past_untouched.not_before = std::max(past_untouched.not_before, second + 1);
    }
  });

  // To git, an index of the time 0 is newer than every file.
  if (!has_filters) return IndexCopy{is_whole ? std::max<std::time_t>(oldest_doubtful, 1) : 1};
  // Reading a file takes its filter, which the sandbox may lack. So git must read no more of them
  // than it has to, and the doubtful ones are marked one by one.
  if (!is_whole) return IndexCopy{written};
  if (!doubtful.empty()) past_untouched.content = index.without_times_at(doubtful);
  return past_untouched;
}

}  // namespace cordon::git
