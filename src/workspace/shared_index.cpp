#include "workspace/shared_index.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "base/os/file_times.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "protocol/copied_tree.hpp"

namespace cordon::workspace {
namespace {

constexpr const char* cannot_index = "cannot use the index of a shared copy";

struct Indexed {
  static constexpr protocol::Type type = protocol::Type::tree_entry;
  Mark mark = no_mark;
  std::string path;
};

template <class Numbers>
std::string_view bytes_in(const Numbers& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof numbers[0]};
}

}  // namespace

Mark mark_of(std::string_view path, const struct stat& status) {
  const os::FileTime changed = os::file_time(os::changed(status));
  // A file that is written twice within one tick of its file system's clock keeps its time.
  const os::FileTime tick = changed % 1s == 0s ? 2s : 20ms;
  if (changed + tick >= std::chrono::system_clock::now().time_since_epoch()) return no_mark;
  const std::array<std::uint64_t, 6> parts{
      short_hash(path),
      status.st_ino,
      status.st_mode,
      static_cast<std::uint64_t>(status.st_size),
      static_cast<std::uint64_t>(changed.count()),
      static_cast<std::uint64_t>(os::file_time(os::modified(status)).count())};
  return short_hash(bytes_in(parts));
}

SharedIndex::SharedIndex(std::filesystem::path folder) : folder_(std::move(folder)) {
  const std::string bytes = host::read_file_if_readable(folder_ / "marks", 1U << 30U).value_or("");
  marks_.resize(bytes.size() / sizeof(Mark));
  if (!marks_.empty()) std::memcpy(marks_.data(), bytes.data(), marks_.size() * sizeof(Mark));
  kept_.resize(marks_.size());
}

std::size_t SharedIndex::place_of(Mark mark) const {
  if (mark == no_mark || marks_.empty()) return marks_.size();
  // Hashes are spread evenly, so a mark is near the place that its value gives.
  auto place = static_cast<std::size_t>((mark >> 32U) * marks_.size() >> 32U);
  while (place > 0 && marks_[place] > mark) --place;
  while (place < marks_.size() && marks_[place] < mark) ++place;
  return place < marks_.size() && marks_[place] == mark ? place : marks_.size();
}

bool SharedIndex::keep(Mark mark) {
  const std::size_t place = place_of(mark);
  if (place < marks_.size()) kept_[place] = true;
  return place < marks_.size();
}

std::vector<std::string> SharedIndex::outdated() const {
  std::vector<std::string> paths;
  if (std::find(kept_.begin(), kept_.end(), false) == kept_.end()) return paths;
  protocol::Link stored(os::open_file(folder_ / "paths", O_RDONLY, cannot_index), {});
  while (const auto frame = stored.receive()) {
    if (frame->type == protocol::Type::tree_end) {
      std::sort(paths.begin(), paths.end(), std::greater());
      return paths;
    }
    auto one = frame->as<Indexed>();
    const std::size_t place = place_of(one.mark);
    if (place == marks_.size() || !kept_[place]) paths.push_back(std::move(one.path));
  }
  throw std::system_error(EIO, std::generic_category(), cannot_index);
}

SharedIndex::Writer::Writer()
    : paths_(os::open_file(draft_.get(), O_WRONLY | O_CREAT | O_EXCL, cannot_index)) {}

void SharedIndex::Writer::add(const std::string& path, Mark mark) {
  marks_.push_back(mark);
  pending_.add(Indexed{mark, path});
  if (pending_.pending().size() > protocol::chunk_size)
    protocol::drain_to(paths_.get(), pending_)();
}

void SharedIndex::Writer::save(const std::filesystem::path& folder) {
  pending_.add(protocol::TreeEnd{});
  protocol::drain_to(paths_.get(), pending_)();
  std::filesystem::rename(draft_.get(), folder / "paths");
  std::sort(marks_.begin(), marks_.end());
  marks_.erase(std::unique(marks_.begin(), marks_.end()), marks_.end());
  host::replace_file(folder / "marks", bytes_in(marks_), 0600);
}

}  // namespace cordon::workspace
